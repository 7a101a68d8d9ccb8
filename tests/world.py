"""An account with the service in it, as the people and tools around it would use it."""

import json

ROLE = "arn:aws:iam::123456789012:role/serving"
IMAGE = "123456789012.dkr.ecr.us-east-1.amazonaws.com/churn:1"
MINUTE, HOUR, DAY = 60, 3600, 86400
ROLLOUT = 8 * MINUTE
"""Long enough for one fleet swap, and for the service to see it end."""


def artifact(label):
    return f"s3://models/{label}.tar.gz"


def model(label="v1", **container):
    return {
        "ExecutionRoleArn": ROLE,
        "PrimaryContainer": {"Image": IMAGE, "ModelDataUrl": artifact(label), **container},
    }


def tracked(group="churn", **track):
    return {"ExecutionRoleArn": ROLE, "Track": {"ModelPackageGroupName": group, **track}}


def variant(name="a", model_name="main", count=1, weight=None, kind="ml.m5.large", **more):
    """A variant without a model has no weight unless one is given, since AWS refuses that."""
    fields = {"InstanceType": kind, "InitialInstanceCount": count}
    if model_name or weight is not None:
        fields["InitialVariantWeight"] = 1 if weight is None else weight
    return {"VariantName": name, **({"ModelName": model_name} if model_name else {}), **fields, **more}


def declaration(main=None, variants=None, name="churn", models=None, config=None, blocks=None, **policy):
    return {
        "EndpointName": name,
        "Models": models or {"main": main or tracked()},
        "EndpointConfig": {"ProductionVariants": variants or [variant()], **(config or {})},
        **(blocks or {}),
        **({"Policy": policy} if policy else {}),
    }


def two_variants(a=9, b=1, **policy):
    variants = [variant("a", "main", 2, a), variant("b", "other", 1, b)]
    return declaration(models={"main": tracked(), "other": model("other")}, variants=variants, **policy)


def component(model_name="main", copies=1, host="gpu", **more):
    spec = {"ModelName": model_name, "ComputeResourceRequirements": {"MinMemoryRequiredInMb": 1024}}
    return {"VariantName": host, "Specification": spec, "RuntimeConfig": {"CopyCount": copies}, **more}


def adapter(base, label):
    return {
        "Specification": {"BaseInferenceComponentName": base, "Container": {"ArtifactUrl": artifact(label)}}
    }


def hosting(components, models=None, kind="ml.g5.xlarge", blocks=None, **policy):
    managed = {"Status": "ENABLED", "MinInstanceCount": 0, "MaxInstanceCount": 8}
    host = variant("gpu", None, kind=kind, ManagedInstanceScaling=managed)
    blocks = {"InferenceComponents": components, **(blocks or {})}
    return declaration(
        models=models, variants=[host], config={"ExecutionRoleArn": ROLE}, blocks=blocks, **policy
    )


def tracking_policy(value=100, name="load"):
    metric = {"PredefinedMetricType": "SageMakerVariantInvocationsPerInstance"}
    configuration = {"TargetValue": value, "PredefinedMetricSpecification": metric}
    return {
        "PolicyName": name,
        "PolicyType": "TargetTrackingScaling",
        "TargetTrackingScalingPolicyConfiguration": configuration,
    }


def step_policy(name="wake", **more):
    steps = [{"MetricIntervalLowerBound": 0, "ScalingAdjustment": 1}]
    configuration = {"AdjustmentType": "ChangeInCapacity", "StepAdjustments": steps}
    return {
        "PolicyName": name,
        "PolicyType": "StepScaling",
        "StepScalingPolicyConfiguration": configuration,
        **more,
    }


def config_led(name="churn", **policy):
    return {"EndpointName": name, "Policy": policy}


class World:
    def __init__(self, box):
        self.box = box
        self.sm = box.client("sagemaker")
        self.advance, self.fault, self.clear_faults = box.advance, box.fault, box.clear_faults
        self._groups = set()

    @property
    def scaling(self):
        return self.box.client("application-autoscaling")

    @property
    def cloudwatch(self):
        return self.box.client("cloudwatch")

    # The registry.

    def register(self, label, status="Approved", group="churn", **more):
        if group not in self._groups and not group.startswith("arn:"):
            self.sm.create_model_package_group(ModelPackageGroupName=group)
        self._groups.add(group)
        spec = {"Containers": [{"Image": IMAGE, "ModelDataUrl": artifact(label)}]}
        return self.sm.create_model_package(
            ModelPackageGroupName=group, ModelApprovalStatus=status, InferenceSpecification=spec, **more
        )["ModelPackageArn"]

    def set_approval(self, version, status, group="churn"):
        arn = f"arn:aws:sagemaker:us-east-1:123456789012:model-package/{group}/{version}"
        self.sm.update_model_package(ModelPackageArn=arn, ModelApprovalStatus=status)

    def release(self, *labels, group="churn"):
        for label in labels:
            self.register(label, group=group)
            self.advance(ROLLOUT)

    # Another tool.

    def create_model(self, name, label=None, **container):
        self.sm.create_model(ModelName=name, **model(label or name, **container))

    def create_config(self, name, variants, **more):
        self.sm.create_endpoint_config(EndpointConfigName=name, ProductionVariants=variants, **more)

    def build(self, name="churn", variants=None, tags=(), **config):
        """An endpoint on the config NAME-config, serving the model NAME-old."""
        self.create_model(f"{name}-old", "old")
        self.create_config(f"{name}-config", variants or [variant("a", f"{name}-old")], **config)
        self.sm.create_endpoint(EndpointName=name, EndpointConfigName=f"{name}-config", Tags=list(tags))
        self.advance(ROLLOUT)

    def replace_config(self, label, name="churn", gap=5, **fields):
        config = self.config_name(name)
        self.sm.delete_endpoint_config(EndpointConfigName=config)
        self.advance(gap)
        self.create_model(f"{name}-{label}", label)
        self.create_config(config, [variant("a", f"{name}-{label}", **fields)])

    def move_by_hand(self, label, name="churn", config=None, **fields):
        self.create_model(f"hand-{label}", label)
        self.create_config(f"hand-{label}", [variant("a", f"hand-{label}", **fields)], **(config or {}))
        self.sm.update_endpoint(EndpointName=name, EndpointConfigName=f"hand-{label}")

    def set_weights(self, name="churn", **weights):
        wanted = [{"VariantName": variant, "DesiredWeight": weight} for variant, weight in weights.items()]
        self.sm.update_endpoint_weights_and_capacities(EndpointName=name, DesiredWeightsAndCapacities=wanted)

    def set_count(self, count, variant="a", name="churn"):
        wanted = [{"VariantName": variant, "DesiredInstanceCount": count}]
        self.sm.update_endpoint_weights_and_capacities(EndpointName=name, DesiredWeightsAndCapacities=wanted)

    def autoscale(self, low=1, high=10, variant="a", name="churn", **more):
        target = {
            "ServiceNamespace": "sagemaker",
            "ResourceId": f"endpoint/{name}/variant/{variant}",
            "ScalableDimension": "sagemaker:variant:DesiredInstanceCount",
        }
        self.scaling.register_scalable_target(**target, MinCapacity=low, MaxCapacity=high, **more)
        return target

    def create_alarm(self, name, actions=()):
        self.cloudwatch.put_metric_alarm(
            AlarmName=name,
            AlarmDescription="The user's own",
            AlarmActions=["arn:aws:sns:us-east-1:123456789012:pager", *actions],
            Namespace="AWS/SageMaker",
            MetricName="HasBacklogWithoutCapacity",
            Statistic="Average",
            Period=60,
            EvaluationPeriods=2,
            Threshold=1,
            ComparisonOperator="GreaterThanOrEqualToThreshold",
        )

    def set_alarm(self, name, state="ALARM"):
        self.cloudwatch.set_alarm_state(AlarmName=name, StateValue=state, StateReason="a test")

    # The service's API.

    def call(self, method, path, body=None, expect=200, headers=None):
        reply = self.box.api(method, path, body, headers)
        assert reply.status == expect, (reply.json, self.box.logs[-1:])
        return reply.json

    def declare(self, document, expect=200, query=""):
        return self.call("PUT", f"/endpoints/{document['EndpointName']}/declaration{query}", document, expect)

    def deploy(self, document=None, query=""):
        """Declares, with a first version approved if there is none, and waits for the rollout."""
        if not self._groups:
            self.register("v1")
        name = self.declare(document or declaration(), query=query)["endpoint"]
        self.advance(ROLLOUT - 10)
        self.settle(name)

    def post(self, route, expect=202, name="churn", headers=None, **body):
        return self.call("POST", f"/endpoints/{name}/{route}", body, expect, headers)

    def plan(self, document):
        return self.call("POST", f"/endpoints/{document['EndpointName']}/plan", document)

    def status(self, name="churn"):
        return self.call("GET", f"/endpoints/{name}")

    def kinds(self, name="churn"):
        return [finding["kind"] for finding in self.status(name)["findings"]]

    def listed(self, what, name="churn"):
        return self.call("GET", f"/endpoints/{name}/{what}")["items"]

    def clean_up(self, **body):
        self.call("POST", "/cleanup", body, 202)
        self.advance(5 * MINUTE)
        return self.call("GET", "/cleanup")

    # What really happened.

    def serves(self, variant="a", name="churn", **target):
        """The label of the artifact that answers, which only the endpoint itself can tell."""
        runtime = self.box.client("sagemaker-runtime")
        reply = runtime.invoke_endpoint(
            EndpointName=name, Body=b"1", **(target or {"TargetVariant": variant})
        )
        return json.load(reply["Body"])["model_data"].removeprefix("s3://models/").removesuffix(".tar.gz")

    def endpoint(self, name="churn"):
        return self.sm.describe_endpoint(EndpointName=name)

    def config_name(self, name="churn"):
        return self.endpoint(name)["EndpointConfigName"]

    def config(self, name="churn"):
        return self.sm.describe_endpoint_config(EndpointConfigName=self.config_name(name))

    def model_name(self, name="churn"):
        return self.config(name)["ProductionVariants"][0]["ModelName"]

    def live(self, field, name="churn"):
        return {one["VariantName"]: one[field] for one in self.endpoint(name)["ProductionVariants"]}

    def configs(self):
        return {
            one["EndpointConfigName"]
            for one in self.sm.list_endpoint_configs(MaxResults=100)["EndpointConfigs"]
        }

    def models(self):
        return {one["ModelName"] for one in self.sm.list_models(MaxResults=100)["Models"]}

    def tags(self, kind, name):
        arn = f"arn:aws:sagemaker:us-east-1:123456789012:{kind}/{name}"
        return {tag["Key"]: tag["Value"] for tag in self.sm.list_tags(ResourceArn=arn)["Tags"]}

    def all_scaling(self):
        """Everything about autoscaling that must survive, without the ids and times that need not."""
        space, fleeting = {"ServiceNamespace": "sagemaker"}, ("ARN", "CreationTime", "Alarms")
        targets = self.scaling.describe_scalable_targets(**space)["ScalableTargets"]
        policies = self.scaling.describe_scaling_policies(**space)["ScalingPolicies"]
        actions = self.scaling.describe_scheduled_actions(**space)["ScheduledActions"]
        for target in targets:
            target["Tags"] = self.scaling.list_tags_for_resource(ResourceARN=target["ScalableTargetARN"]).get(
                "Tags"
            )
        for policy in policies:
            if policy["PolicyType"] == "StepScaling":
                policy["Fired by"] = [alarm["AlarmName"] for alarm in policy["Alarms"]]
        return {
            (item["ResourceId"], item.get("PolicyName") or item.get("ScheduledActionName")): {
                field: value for field, value in item.items() if not field.endswith(fleeting)
            }
            for item in (*targets, *policies, *actions)
        }

    def limits(self):
        [target] = self.scaling.describe_scalable_targets(ServiceNamespace="sagemaker")["ScalableTargets"]
        return target["MinCapacity"], target["MaxCapacity"]

    def components(self):
        found = self.sm.list_inference_components(MaxResults=100)["InferenceComponents"]
        return {one["InferenceComponentName"]: one["InferenceComponentStatus"] for one in found}

    def component_serves(self, component):
        return self.serves(InferenceComponentName=component)

    def schedules(self):
        found = self.sm.list_monitoring_schedules(MaxResults=100)["MonitoringScheduleSummaries"]
        return {one["MonitoringScheduleName"]: one["MonitoringScheduleStatus"] for one in found}

    def calls(self, operation=None):
        """The service's calls to the services that hold users' resources, failed ones too."""
        theirs = ("sagemaker", "sagemaker-runtime", "application-autoscaling", "cloudwatch")
        mine = [call for call in self.box.calls if call.caller == "service" and call.service in theirs]
        return [call for call in mine if operation in (None, call.operation)]

    def writes(self):
        return [
            c.operation
            for c in self.calls()
            if not c.error and not c.operation.startswith(("Describe", "List", "Get"))
        ]

    def alerts(self, containing=""):
        return [payload["text"] for payload in self.box.slack if containing in payload["text"]]

    def forget_the_past(self):
        self.box.calls.clear()
        self.box.slack.clear()

    def until(self, condition, step=1, within=HOUR):
        """Gives the simulated seconds that it took."""
        start = self.box.now()
        while not condition():
            assert (self.box.now() - start).total_seconds() < within, "it never happened"
            self.advance(step)
        return (self.box.now() - start).total_seconds()

    def until_called(self, operation):
        return self.until(lambda: any(not call.error for call in self.calls(operation)))

    def settle(self, name="churn"):
        """Waits until no rollout is queued or running."""
        self.advance(10)
        self.until(
            lambda: (self.status(name)["rollout"] or {}).get("status") not in ("queued", "running"),
            120,
            4 * HOUR,
        )

    def stays_quiet(self, seconds=20 * MINUTE):
        self.forget_the_past()
        self.advance(seconds)
        return self.writes() == [] and self.alerts() == []
