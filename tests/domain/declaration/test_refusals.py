"""Each warning that AWS will refuse something is held against the sandbox, which has its own copy of the rules."""

import pytest

from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.validation import validate
from chalicelib.service.declaration_shape import declaration_shape
from sagekeeper.sandbox.aws.autoscaling.conventions import INSTANCES
from sagekeeper.sandbox.aws.autoscaling.policy_rules import check_policy
from sagekeeper.sandbox.aws.sagemaker.config_rules import check_config
from sagekeeper.sandbox.aws.sagemaker.strategy_rules import check_rolling_copies
from sagekeeper.sandbox.aws.wire import AwsError
from tests.world import (
    IMAGE,
    ROLE,
    component,
    declaration,
    hosting,
    model,
    step_policy,
    tracking_policy,
    variant,
)

VPC = {"VpcConfig": {"SecurityGroupIds": ["sg-1"], "Subnets": ["subnet-1"]}}
SOURCE = {"S3DataSource": {"S3Uri": "s3://m/p/", "S3DataType": "S3Prefix", "CompressionType": "None"}}
MARKETPLACE = "arn:aws:sagemaker:us-east-1:865070037744:model-package/sold"
CAPTURE = {
    "InitialSamplingPercentage": 1,
    "DestinationS3Uri": "s3://m/c",
    "CaptureOptions": [{"CaptureMode": "Input"}],
}


def serverless(**more):
    sizes = {"MemorySizeInMB": 2048, "MaxConcurrency": 5} | more
    return {"VariantName": "a", "ModelName": "main", "ServerlessConfig": sizes}


def holding(**containers):
    return {"ExecutionRoleArn": ROLE, **containers}


# What each changes of the model, the first variant, or the config.
FEATURES = {
    "nothing": {},
    "serverless": {"first": serverless()},
    "odd memory": {"first": serverless(MemorySizeInMB=1500)},
    "too much provisioned": {"first": serverless(ProvisionedConcurrency=6)},
    "Inf1": {"first": variant(kind="ml.inf1.xlarge")},
    "managed": {"first": variant(ManagedInstanceScaling={"Status": "ENABLED"})},
    "prefix routing": {"first": variant(RoutingConfig={"RoutingStrategy": "PREFIX_AWARE"})},
    "two variants": {"others": [variant("b")]},
    "shadow": {"ShadowProductionVariants": [variant("s")]},
    "async": {"AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://m/out"}}},
    "capture": {"DataCaptureConfig": CAPTURE},
    "capture off": {"DataCaptureConfig": CAPTURE | {"EnableCapture": False}},
    "tracing": {"TracingConfig": {"EnableTracing": True, "InitialSamplingPercentage": 1}},
    "VPC": {"main": model() | VPC},
    "isolation": {"main": model() | {"EnableNetworkIsolation": True}},
    "multi-model": {"main": model(Mode="MultiModel")},
    "pipeline": {"main": holding(Containers=[{"Image": IMAGE}] * 2)},
    "source": {"main": holding(PrimaryContainer={"Image": IMAGE, "ModelDataSource": SOURCE})},
    "Marketplace": {"main": holding(PrimaryContainer={"ModelPackageName": MARKETPLACE})},
}


def warns(document):
    faults, warnings = validate(document, declaration_shape())
    assert faults == []
    return any("refused by AWS" in warning.message for warning in warnings)


def refuses(check, *given):
    try:
        check(*given)
    except AwsError:
        return True
    return False


def test_a_pair_of_features_is_warned_of_exactly_if_the_sandbox_refuses_it():
    answers = set()
    for one in FEATURES:
        for other in FEATURES:
            config = FEATURES[one] | FEATURES[other]
            main, variants = (
                config.pop("main", model()),
                [config.pop("first", variant()), *config.pop("others", ())],
            )
            document = declaration(main, variants, config=config)
            refused = refuses(check_config, Declaration(document=document).config, [main])
            assert warns(document) == refused, (one, other)
            answers.add(refused)
    assert answers == {True, False}


def steps(*bounds):
    policy = step_policy()
    names = ("MetricIntervalLowerBound", "MetricIntervalUpperBound")
    policy["StepScalingPolicyConfiguration"]["StepAdjustments"] = [
        {"ScalingAdjustment": 1, **dict(zip(names, pair, strict=False))} for pair in bounds
    ]
    return policy


@pytest.mark.parametrize(
    ("policies", "refused"),
    [
        ([tracking_policy(), steps((0, 5), (5,))], False),
        ([tracking_policy(0)], True),
        ([tracking_policy(), tracking_policy(name="again")], True),
        ([steps((0, 5), (6,))], True),
        ([steps((5, 0))], True),
        ([steps()], True),
    ],
)
def test_scaling_policies(policies, refused):
    entry = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 2, "Policies": policies}
    assert warns(declaration(blocks={"AutoScaling": [entry]})) == refused
    assert refuses(check_policy, policies[-1] | {"ScalableDimension": INSTANCES}, policies[:-1]) == refused


@pytest.mark.parametrize(("copies", "batch", "refused"), [(4, 2, False), (4, 3, True), (1, 1, True)])
def test_rolling_updates(copies, batch, refused):
    def rolling(unit):
        size = {"Type": unit, "Value": batch}
        return {"RollingUpdatePolicy": {"MaximumBatchSize": size, "WaitIntervalInSeconds": 0}}

    assert (
        warns(hosting({"chat": component(copies=copies, DeploymentConfig=rolling("COPY_COUNT"))})) == refused
    )
    assert refuses(check_rolling_copies, rolling("COPY_COUNT"), copies) == refused
    on_instances = {"DeploymentConfig": rolling("INSTANCE_COUNT")}
    assert warns(declaration(variants=[variant(count=copies)], blocks=on_instances)) == refused
