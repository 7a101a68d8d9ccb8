import json
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from sagekeeper.sandbox.core import Sandbox

ROLE = "arn:aws:iam::123456789012:role/serving"
NO_RETRIES = Config(retries={"total_max_attempts": 1})


class Estate:
    """Builds SageMaker resources as an external caller. A config's name is also its model's and its image."""

    role = ROLE

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.sm = sandbox.client("sagemaker")

    def model(self, name, container=None, **fields):
        container = container or {"Image": f"repo/{name}:1"}
        return self.sm.create_model(
            ModelName=name, ExecutionRoleArn=ROLE, PrimaryContainer=container, **fields
        )

    def config(self, name, *variants, **fields):
        """Each variant gives only what differs from one small instance; None takes a field out."""
        if name not in [model["ModelName"] for model in self.sm.list_models(MaxResults=100)["Models"]]:
            self.model(name)
        usual = {
            "VariantName": "a",
            "ModelName": name,
            "InstanceType": "ml.m5.large",
            "InitialInstanceCount": 1,
        }
        merged = [
            {k: v for k, v in (usual | variant).items() if v is not None} for variant in variants or [{}]
        ]
        return self.sm.create_endpoint_config(EndpointConfigName=name, ProductionVariants=merged, **fields)

    def serverless(self, **settings):
        serverless = {"MemorySizeInMB": 2048, "MaxConcurrency": 5} | settings
        return {"InstanceType": None, "InitialInstanceCount": None, "ServerlessConfig": serverless}

    def live(self, *variants, **fields):
        """The endpoint `churn`, in service on the config `old`."""
        self.config("old", *variants, **fields)
        self.sm.create_endpoint(EndpointName="churn", EndpointConfigName="old")
        self.settle()

    def update(self, config, **fields):
        return self.sm.update_endpoint(EndpointName="churn", EndpointConfigName=config, **fields)

    def resize(self, *changes):
        changes = [{"VariantName": "a"} | change for change in changes]
        self.sm.update_endpoint_weights_and_capacities(
            EndpointName="churn", DesiredWeightsAndCapacities=changes
        )

    def settle(self):
        self.sandbox.advance(600)

    def describe(self):
        return self.sm.describe_endpoint(EndpointName="churn") | {"ResponseMetadata": None}

    def state(self):
        endpoint = self.describe()
        return endpoint["EndpointStatus"], endpoint["EndpointConfigName"]

    def sizes(self):
        variants = self.describe()["ProductionVariants"]
        return {v["VariantName"]: (v["CurrentWeight"], v["CurrentInstanceCount"]) for v in variants}

    def invoke(self, name="churn", **fields):
        reply = self.sandbox.client("sagemaker-runtime").invoke_endpoint(
            EndpointName=name, Body=b"1", **fields
        )
        return json.load(reply["Body"])

    def version(self, group="Churn", image="repo/churn:1", **fields):
        if not self.sm.list_model_package_groups(NameContains=group)["ModelPackageGroupSummaryList"]:
            self.sm.create_model_package_group(ModelPackageGroupName=group)
        specification = {"Containers": [{"Image": image, "ModelDataUrl": "s3://models/churn.tar.gz"}]}
        fields = {"InferenceSpecification": specification} | fields
        return self.sm.create_model_package(ModelPackageGroupName=group, **fields)["ModelPackageArn"]

    def host(self, *variants):
        """The endpoint `churn`, in service and ready for inference components."""
        self.live(*[{"ModelName": None} | variant for variant in variants or [{}]], ExecutionRoleArn=ROLE)

    def spec(self, image="repo/ic:1", **fields):
        return {
            "Container": {"Image": image},
            "ComputeResourceRequirements": {"MinMemoryRequiredInMb": 128},
        } | fields

    def component(self, name="ic", copies=1, **fields):
        usual = {"VariantName": "a", "Specification": self.spec(), "RuntimeConfig": {"CopyCount": copies}}
        given = {key: value for key, value in (usual | fields).items() if value is not None}
        return self.sm.create_inference_component(InferenceComponentName=name, EndpointName="churn", **given)

    def described(self, name="ic"):
        return self.sm.describe_inference_component(InferenceComponentName=name)

    def alarm(self, name, *actions):
        self.sandbox.client("cloudwatch").put_metric_alarm(
            AlarmName=name,
            AlarmActions=actions,
            Namespace="AWS/SageMaker",
            MetricName="Errors",
            Statistic="Sum",
            Period=60,
            EvaluationPeriods=1,
            Threshold=1,
            ComparisonOperator="GreaterThanOrEqualToThreshold",
        )

    def trip(self, name):
        self.sandbox.client("cloudwatch").set_alarm_state(
            AlarmName=name, StateValue="ALARM", StateReason="test"
        )

    def alarms(self, **filters):
        return self.sandbox.client("cloudwatch").describe_alarms(**filters)["MetricAlarms"]

    def events(self, subject):
        kind = f"SageMaker {subject} State Change"
        return [event["detail"] for event in self.sandbox.events if event["detail-type"] == kind]


class Tiny:
    """The sandbox running `project/`, and the inside of that project."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._module = sys.modules["sandboxed_app"]
        self.behaviours = self._module.behaviours
        self.platforms = self._module.platforms
        self.platform = self.platforms[0]

    def runs(self, name):
        return [run for run in self._module.runs if run.name == name]

    def client(self, name):
        return self.platform.session.client(name, config=NO_RETRIES)

    def send(self, queue, *bodies, **fields):
        for body in bodies:
            url = self.platform.environ[queue]
            self.sandbox.client("sqs").send_message(QueueUrl=url, MessageBody=body, **fields)


@pytest.fixture
def estate(aws):
    return Estate(aws)


@pytest.fixture
def scaling(aws):
    return aws.client("application-autoscaling")


@pytest.fixture
def as_service(aws):
    return lambda name: aws.service_session.client(name, config=NO_RETRIES)


@pytest.fixture
def project():
    return Path(__file__).parent / "project"


@pytest.fixture
def tiny(project):
    with Sandbox(project=project) as sandbox:
        yield Tiny(sandbox)


@pytest.fixture
def refused():
    @contextmanager
    def expect(message, code="ValidationException"):
        with pytest.raises(ClientError) as caught:
            yield
        error = caught.value.response["Error"]
        assert message in error["Message"]
        assert error["Code"] == code

    return expect
