"""An account that answers with given replies, word for word, so that the sandbox's beliefs play no part."""

import json
from datetime import datetime, timedelta
from types import SimpleNamespace

from chalicelib.platform import Platform
from sagekeeper.sandbox.aws.catalog import identify
from sagekeeper.sandbox.aws.server_defaults import JOB_KINDS
from sagekeeper.sandbox.aws.wire import AwsError, invalid, json_response
from sagekeeper.sandbox.sessions import local_session
from tests.world import IMAGE, ROLE, model, variant

LONG_AGO = "2017-12-01T00:00:00Z"
CAPTURE = {
    "EnableCapture": True,
    "InitialSamplingPercentage": 10,
    "DestinationS3Uri": "s3://logs/capture",
    "CaptureOptions": [{"CaptureMode": "Input"}],
}
LISTINGS = {
    "ListEndpoints": ("Endpoints", "Endpoint"),
    "ListEndpointConfigs": ("EndpointConfigs", "EndpointConfig"),
    "ListModels": ("Models", "Model"),
    "ListInferenceComponents": ("InferenceComponents", "InferenceComponent"),
    "ListMonitoringSchedules": ("MonitoringScheduleSummaries", "MonitoringSchedule"),
    **{f"List{kind}JobDefinitions": ("JobDefinitionSummaries", f"{kind}JobDefinition") for kind in JOB_KINDS},
}
EMPTY = {
    "ListTags": "Tags",
    "DescribeScalableTargets": "ScalableTargets",
    "DescribeScalingPolicies": "ScalingPolicies",
    "DescribeScheduledActions": "ScheduledActions",
}


def named(noun, name, kind):
    return {
        f"{noun}Name": name,
        f"{noun}Arn": f"arn:aws:sagemaker:us-east-1:123456789012:{kind}/{name}",
        "CreationTime": LONG_AGO,
        "LastModifiedTime": LONG_AGO,
    }


def job(kind, name, endpoint):
    """As AWS describes a definition that was sent only what it needs."""
    source = {"EndpointName": endpoint, "LocalPath": "/opt/ml/processing/in"}
    source |= {"S3InputMode": "File", "S3DataDistributionType": "FullyReplicated"}
    output = {"S3Uri": "s3://logs/out", "LocalPath": "/opt/ml/processing/out", "S3UploadMode": "EndOfJob"}
    truth = {"GroundTruthS3Input": {"S3Uri": "s3://logs/truth"}} if kind == "ModelQuality" else {}
    return named("JobDefinition", name, "job-definition") | {
        f"{kind}AppSpecification": {"ImageUri": IMAGE},
        f"{kind}JobInput": {"EndpointInput": source, **truth},
        f"{kind}JobOutputConfig": {"MonitoringOutputs": [{"S3Output": output}]},
        "JobResources": {
            "ClusterConfig": {"InstanceCount": 1, "InstanceType": "ml.m5.large", "VolumeSizeInGB": 9}
        },
        "RoleArn": ROLE,
        "StoppingCondition": {"MaxRuntimeInSeconds": 3600},
    }


def summary(reply):
    """Listings spell a definition's fields differently. botocore drops the fields that a summary does not have."""
    renamed = {
        f"Monitoring{field}": value for field, value in reply.items() if field.startswith("JobDefinition")
    }
    return reply | renamed | reply.get("MonitoringScheduleConfig", {})


class Replay:
    """One endpoint. The reply is served unchanged, and the resources around it are made up to fit it."""

    def __init__(self, noun, reply):
        self.replies = {noun: reply}
        if noun.endswith("JobDefinition"):
            self._add_schedule(noun.removesuffix("JobDefinition"), reply)
        self.endpoint = next(
            filter(None, (one.get("EndpointName") for one in self.replies.values())), "churn"
        )
        config = self.replies.get("MonitoringSchedule", {}).get("MonitoringScheduleConfig", {})
        if name := config.get("MonitoringJobDefinitionName"):
            kind = config["MonitoringType"]
            self.replies.setdefault(f"{kind}JobDefinition", job(kind, name, self.endpoint))
        config = self.replies.get("EndpointConfig") or self._config()
        # One recording is only the part that a test expected, with no ARN and no time.
        self.replies["EndpointConfig"] = (
            named("EndpointConfig", config["EndpointConfigName"], "endpoint-config") | config
        )
        self.replies.setdefault("Endpoint", self._endpoint())
        self._add_model()
        # Just after the recording, so that what was under way then is not overdue.
        latest = max(
            datetime.fromisoformat(one.get("LastModifiedTime", LONG_AGO)) for one in self.replies.values()
        )
        clock = SimpleNamespace(now=lambda: latest + timedelta(minutes=1), sleep=lambda _: None)
        self.platform = Platform(session=local_session("reader", self._answer, clock.sleep), clock=clock)

    def _add_schedule(self, kind, definition):
        self.replies["MonitoringSchedule"] = named("MonitoringSchedule", "watch", "monitoring-schedule") | {
            "MonitoringScheduleStatus": "Scheduled",
            "MonitoringType": kind,
            "EndpointName": definition[f"{kind}JobInput"]["EndpointInput"]["EndpointName"],
            "MonitoringScheduleConfig": {
                "ScheduleConfig": {"ScheduleExpression": "cron(0 * ? * * *)"},
                "MonitoringJobDefinitionName": definition["JobDefinitionName"],
                "MonitoringType": kind,
            },
        }

    def _config(self):
        endpoint, component = self.replies.get("Endpoint", {}), self.replies.get("InferenceComponent")
        config = named("EndpointConfig", endpoint.get("EndpointConfigName", "config"), "endpoint-config")
        if component:
            host = variant(component["VariantName"], None, kind="ml.g5.48xlarge")
            return config | {"ProductionVariants": [host], "ExecutionRoleArn": ROLE}
        [live] = endpoint.get("ProductionVariants", [{"VariantName": "a", "CurrentInstanceCount": 1}])
        model_name = self.replies.get("Model", {}).get("ModelName", "model")
        one = variant(live["VariantName"], model_name, live["CurrentInstanceCount"])
        if serverless := live.get("CurrentServerlessConfig"):
            del one["InstanceType"], one["InitialInstanceCount"]
            one |= {"ServerlessConfig": serverless, "VolumeSizeInGB": 5}
        if "MonitoringSchedule" in self.replies:
            config["DataCaptureConfig"] = CAPTURE
        shown = {field: endpoint[field] for field in endpoint.keys() & {"ExplainerConfig"}}
        return config | shown | {"ProductionVariants": [one]}

    def _endpoint(self):
        config = self.replies["EndpointConfig"]
        [one] = config["ProductionVariants"]
        live = {"VariantName": one["VariantName"], "CurrentInstanceCount": one.get("InitialInstanceCount", 0)}
        if "ModelName" in one:
            live |= {"CurrentWeight": 1.0, "DesiredWeight": 1.0}
        if "ServerlessConfig" in one:
            live["CurrentServerlessConfig"] = one["ServerlessConfig"]
        times = [one["CreationTime"] for one in self.replies.values() if "CreationTime" in one]
        endpoint = named("Endpoint", self.endpoint, "endpoint") | {
            "LastModifiedTime": max(times, default=LONG_AGO)
        }
        if "DataCaptureConfig" in config:
            endpoint["DataCaptureConfig"] = {
                "EnableCapture": True,
                "CaptureStatus": "Started",
                "CurrentSamplingPercentage": CAPTURE["InitialSamplingPercentage"],
                "DestinationS3Uri": CAPTURE["DestinationS3Uri"],
            }
        return endpoint | {
            "EndpointStatus": "InService",
            "EndpointConfigName": config["EndpointConfigName"],
            "CreationTime": endpoint["LastModifiedTime"],
            "ProductionVariants": [live],
        }

    def _add_model(self):
        spec = self.replies.get("InferenceComponent", {}).get("Specification")
        if name := (spec or self.replies["EndpointConfig"]["ProductionVariants"][0]).get("ModelName"):
            [live] = self.replies["Endpoint"].get("ProductionVariants", [{}])
            image = live.get("DeployedImages", [{}])[0].get("SpecifiedImage", IMAGE)
            self.replies.setdefault("Model", named("Model", name, "model") | model(Image=image))

    def _answer(self, request):
        asked = identify(request)
        if asked.service in ("s3", "ecr"):
            return AwsError("AccessDenied", "Only SageMaker was recorded.", 403).response(asked.protocol)
        if asked.operation in EMPTY:
            return json_response(200, {EMPTY[asked.operation]: []})
        if asked.operation in LISTINGS:
            field, noun = LISTINGS[asked.operation]
            return json_response(200, {field: [summary(self.replies[noun])] if noun in self.replies else []})
        assert asked.operation.startswith("Describe"), asked
        reply = self.replies.get(asked.operation.removeprefix("Describe"), {})
        if not asked.params.items() <= reply.items():
            return invalid(f"Could not find endpoint resource {json.dumps(asked.params)}.").response("json")
        return json_response(200, reply)
