"""Every other kind of endpoint, and the changes that AWS cannot make."""

import pytest

from tests.world import (
    IMAGE,
    MINUTE,
    ROLE,
    artifact,
    component,
    declaration,
    hosting,
    model,
    tracked,
    variant,
)

ASYNC = {"AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://answers"}}}


def serverless(**settings):
    return {
        "VariantName": "a",
        "ModelName": "main",
        "ServerlessConfig": {"MemorySizeInMB": 2048, "MaxConcurrency": 5, **settings},
    }


def pooled():
    pools = [
        {"InstanceType": "ml.g5.xlarge", "Priority": 1, "ModelNameOverride": "main"},
        {"InstanceType": "ml.m5.large", "Priority": 2},
    ]
    return {"VariantName": "a", "ModelName": "other", "InstancePools": pools, "InitialInstanceCount": 1}


def two_containers(label, **more):
    containers = [
        {"Image": IMAGE, "ModelDataUrl": artifact(one), "ContainerHostname": f"c{n}"}
        for n, one in enumerate([label, "last"])
    ]
    return {"ExecutionRoleArn": ROLE, "Containers": containers, **more}


SHAPES = {
    "serverless": lambda label: declaration(model(label), [serverless(ProvisionedConcurrency=2)]),
    "async": lambda label: declaration(model(label), config=ASYNC),
    "shadow": lambda label: declaration(
        models={"main": model(label), "other": model("shadow")},
        config={"ShadowProductionVariants": [variant("s", "other", weight=0.5)]},
    ),
    "multi-model": lambda label: declaration(model(label, Mode="MultiModel")),
    "pipeline": lambda label: declaration(two_containers(label)),
    "multi-container": lambda label: declaration(
        two_containers(label, InferenceExecutionConfig={"Mode": "Direct"})
    ),
    "instance pools": lambda label: declaration(
        models={"main": model(label), "other": model("cpu")}, variants=[pooled()]
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_created_rolled_forward_and_never_drifts_by_itself(world, shape):
    for label in ("v1", "v2"):
        world.deploy(SHAPES[shape](label))
    target = {"TargetContainerHostname": "c0"} if shape == "multi-container" else {"TargetVariant": "a"}
    assert (world.serves(**target), world.status()["sync"], world.alerts("Drift")) == ("v2", "in_sync", [])


@pytest.mark.slow
def test_serverless_concurrency_changes_in_place_and_its_presence_by_a_new_config(world):
    world.deploy(declaration(variants=[serverless(ProvisionedConcurrency=2)]))
    world.forget_the_past()
    world.deploy(declaration(variants=[serverless(ProvisionedConcurrency=3, MaxConcurrency=9)]))
    assert world.writes() == ["UpdateEndpointWeightsAndCapacities"]
    world.deploy(declaration(variants=[serverless(MaxConcurrency=9)]))
    assert (world.live("CurrentServerlessConfig")["a"], world.kinds()) == (
        {"MemorySizeInMB": 2048, "MaxConcurrency": 9},
        [],
    )


def test_objects_added_under_a_multi_model_prefix_are_not_drift(world):
    world.deploy(declaration(model(Mode="MultiModel", ModelDataUrl="s3://models/many/")))
    s3 = world.box.client("s3")
    s3.create_bucket(Bucket="models")
    s3.put_object(Bucket="models", Key="many/new.tar.gz", Body=b"")
    assert (world.post("check", 200)["sync"], world.stays_quiet()) == ("in_sync", True)


def test_a_marketplace_package_has_no_approval_to_lose(world):
    package = "arn:aws:sagemaker:us-east-1:865070037744:model-package/vendor-model-1234"
    world.deploy(
        declaration(
            {
                "ExecutionRoleArn": ROLE,
                "EnableNetworkIsolation": True,
                "PrimaryContainer": {"ModelPackageName": package},
            }
        )
    )
    assert (world.status()["sync"], world.status()["serving"][0]["model_package"]) == ("in_sync", package)


def test_a_group_in_another_account_is_followed_by_the_sweep_alone(world):
    group = "arn:aws:sagemaker:us-east-1:999999999999:model-package-group/shared"
    world.fault({"shared_group": group})
    world.register("v1", group=group)
    world.deploy(declaration(tracked(group)))
    world.register("v2", group=group)
    world.advance(14 * MINUTE)
    assert (world.serves(), world.kinds()) == ("v2", [])


def test_a_change_that_aws_cannot_make_is_refused_in_the_plan_before_any_write(deployed):
    layouts = [{"AcceleratorPartitionTypes": ["mig-1g.5gb"]}]
    for words, document in {
        "serverless": declaration(variants=[serverless()]),
        "AsyncInferenceConfig": declaration(config=ASYNC),
        "AcceleratorPartitionLayouts": declaration(variants=[variant(AcceleratorPartitionLayouts=layouts)]),
        "inference components": hosting({"chat": component()}),
    }.items():
        assert words in deployed.plan(document)["refusal"]["message"]
        assert deployed.declare(document, 409, "?allow_removal=true")["error"]["code"] == "impossible"
    assert deployed.stays_quiet()


@pytest.mark.parametrize("owner", ["aws", "123456789012"])
def test_a_model_from_a_hub_is_within_the_workers_roles(world, owner):
    content = f"arn:aws:sagemaker:us-east-1:{owner}:hub-content/hub/Model/small/1.0.0"
    source = {"S3Uri": "s3://hub/small/", "S3DataType": "S3Prefix", "CompressionType": "None"}
    source["HubAccessConfig"] = {"HubContentArn": content}
    container = {"Image": IMAGE, "ModelDataSource": {"S3DataSource": source}}
    world.deploy(declaration({"ExecutionRoleArn": ROLE, "PrimaryContainer": container}))
    assert world.status()["sync"] == "in_sync"
