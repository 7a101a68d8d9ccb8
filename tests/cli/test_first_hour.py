"""An endpoint that somebody else built is adopted, managed, rolled forward and rolled back."""

import json
from pathlib import Path

import pytest
import yaml

from chalicelib.core.resources.brake import without_ours
from tests.journeys import answers, assert_at_rest, assert_in_sync, components_of, read_every_route
from tests.sandbox.estates import ESTATES, build
from tests.world import IMAGE, MINUTE, ROLE, ROLLOUT, artifact, model, tracking_policy, variant

pytestmark = pytest.mark.slow

FILE = "adopted/{}.yaml"


def single_model(world):
    world.build()


def two_variants(world):
    world.create_model("other")
    world.build(variants=[variant("a", "churn-old", 2, 9), variant("b", "other", 1, 1)])
    world.set_weights(a=7, b=3)


def package(world):
    container = {"ModelPackageName": world.register("v1")}
    world.sm.create_model(ModelName="packaged", ExecutionRoleArn=ROLE, PrimaryContainer=container)
    world.build(variants=[variant("a", "packaged")])


def hub_model(world):
    container = {"Image": IMAGE, "Environment": {"HF_MODEL_ID": "acme/small", "HF_TASK": "summarization"}}
    world.sm.create_model(ModelName="hub", ExecutionRoleArn=ROLE, PrimaryContainer=container)
    world.build(variants=[variant("a", "hub")])


def serverless(world):
    size = {"MemorySizeInMB": 2048, "MaxConcurrency": 5}
    world.build(variants=[{"VariantName": "a", "ModelName": "churn-old", "ServerlessConfig": size}])


def burstable(world):
    world.build(variants=[variant("a", "churn-old", kind="ml.t2.medium")])


def autoscaled(world):
    world.build()
    world.scaling.put_scaling_policy(**world.autoscale(3, 8), **tracking_policy())


def monitored(world):
    capture = {"InitialSamplingPercentage": 50, "DestinationS3Uri": "s3://capture/churn"}
    world.build(
        DataCaptureConfig={"EnableCapture": True, **capture, "CaptureOptions": [{"CaptureMode": "Input"}]}
    )
    output = {"S3Uri": "s3://reports/churn", "LocalPath": "/opt/ml/processing/output"}
    world.sm.create_data_quality_job_definition(
        JobDefinitionName="their-definition",
        RoleArn=ROLE,
        DataQualityAppSpecification={"ImageUri": IMAGE},
        DataQualityJobInput={
            "EndpointInput": {"EndpointName": "churn", "LocalPath": "/opt/ml/processing/in"}
        },
        DataQualityJobOutputConfig={"MonitoringOutputs": [{"S3Output": output}]},
        JobResources={
            "ClusterConfig": {"InstanceCount": 1, "InstanceType": "ml.m5.large", "VolumeSizeInGB": 20}
        },
    )
    world.sm.create_monitoring_schedule(
        MonitoringScheduleName="their-schedule",
        MonitoringScheduleConfig={
            "ScheduleConfig": {"ScheduleExpression": "cron(0 3 ? * * *)"},
            "MonitoringJobDefinitionName": "their-definition",
            "MonitoringType": "DataQuality",
        },
    )


def components_with_an_adapter(world):
    host = {"VariantName": "gpu", "InstanceType": "ml.g5.xlarge", "InitialInstanceCount": 1}
    world.build(variants=[host], ExecutionRoleArn=ROLE)
    needs = {"MinMemoryRequiredInMb": 1024}
    world.sm.create_inference_component(
        InferenceComponentName="base",
        EndpointName="churn",
        VariantName="gpu",
        Specification={"ModelName": "churn-old", "ComputeResourceRequirements": needs},
        RuntimeConfig={"CopyCount": 1},
    )
    world.advance(ROLLOUT)
    world.sm.create_inference_component(
        InferenceComponentName="tuned",
        EndpointName="churn",
        Specification={"BaseInferenceComponentName": "base", "Container": {"ArtifactUrl": artifact("lora")}},
    )
    world.advance(ROLLOUT)


OURS = [
    single_model,
    two_variants,
    package,
    hub_model,
    serverless,
    burstable,
    autoscaled,
    monitored,
    components_with_an_adapter,
]


def without(described, *beginnings):
    return {field: value for field, value in described.items() if not field.startswith(beginnings)}


def described_components(world, name):
    return [
        world.sm.describe_inference_component(InferenceComponentName=c) for c in components_of(world, name)
    ]


def surroundings(world, name):
    """All that must survive a change of model."""
    config, endpoint = (
        without(world.config(name), "EndpointConfig", "Creation", "Response"),
        world.endpoint(name),
    )
    # A new config starts from the live weights and counts, which are compared on the endpoint.
    config["ProductionVariants"] = [
        without(one, "ModelName", "Initial") for one in config["ProductionVariants"]
    ]
    return {
        "config": config,
        "variants": [without(one, "DeployedImages") for one in endpoint["ProductionVariants"]],
        "copies": [one.get("RuntimeConfig") for one in described_components(world, name)],
        "scaling": world.all_scaling(),
        "schedules": world.schedules(),
    }


def described_models(world, name):
    """With the environment, which InvokeEndpoint does not show."""
    users = world.config(name)["ProductionVariants"]
    users += [one["Specification"] for one in described_components(world, name)]
    described = [world.sm.describe_model(ModelName=one["ModelName"]) for one in users if "ModelName" in one]
    return [in_one_spelling(without(one, "Model", "Creation", "Response")) for one in described]


def in_one_spelling(described):
    containers = described.pop("Containers", None) or [described.pop("PrimaryContainer")]
    return described | {
        "Containers": [{"Environment": {}} | container for container in containers],
        "VpcConfig": {field: sorted(ids) for field, ids in described.get("VpcConfig", {}).items()},
    }


def run(cli, line):
    result = cli(line)
    assert result.code == 0, (line, result.out, result.err)


def edit_and_apply(cli, document):
    file = Path(FILE.format(document["EndpointName"]))
    file.write_text(yaml.safe_dump(document))
    run(cli, f"apply {file} --yes")


def take_over(cli, world, name):
    """Adopts the endpoint and manages it, which must change nothing. Gives the declaration."""
    world.forget_the_past()
    run(cli, f"adopt {name} --out adopted")
    run(cli, "apply adopted --yes")
    assert_in_sync(world, name)
    read_every_route(world, name)

    document = yaml.safe_load(Path(FILE.format(name)).read_text())
    document["Policy"]["Mode"] = "manage"
    edit_and_apply(cli, document)
    world.advance(MINUTE)
    assert (world.writes(), world.status(name)["rollout"]) == ([], None)
    # Weights that were shifted by hand are drift until they are adopted.
    assert world.alerts() == world.alerts("Cleared: changed")
    assert_in_sync(world, name)
    read_every_route(world, name)
    return document


def roll_forward(cli, world, document):
    """Changes the first model in the way that fits it. Gives what its users must then answer."""
    name, (key, first) = document["EndpointName"], next(iter(document["Models"].items()))
    container, *others = first.get("Containers") or [first["PrimaryContainer"]]
    expected = {"model_data": artifact("next")}
    if arn := container.get("ModelPackageName"):
        group, _, version = arn.partition(":model-package/")[2].partition("/")
        if version:
            inside = {"Containers": [model("next")["PrimaryContainer"]]}
            world.sm.create_model_package(
                ModelPackageGroupName=group, ModelApprovalStatus="Approved", InferenceSpecification=inside
            )
        run(cli, f"rollout {name} --model {key}={int(version) + 1 if version else world.register('next')}")
    elif "ModelDataSource" in container:
        container["ModelDataSource"]["S3DataSource"]["S3Uri"] = expected["model_data"] = "s3://models/next/"
        edit_and_apply(cli, document)
    elif others:
        container["ModelDataUrl"] = artifact("next")
        edit_and_apply(cli, document)
    elif container.get("Mode") == "MultiModel":
        expected = {"image": f"{IMAGE}-next"}
        run(cli, f"rollout {name} --image {key}={IMAGE}-next")
    elif "ModelDataUrl" in container:
        run(cli, f"rollout {name} --artifact {key}={artifact('next')}")
    else:
        expected = {"image": f"{IMAGE}-next"}
        container |= {
            "Image": f"{IMAGE}-next",
            "Environment": container.get("Environment", {}) | {"NEXT": "1"},
        }
        edit_and_apply(cli, document)

    variants = document["EndpointConfig"]["ProductionVariants"]
    components = {n: one["Specification"] for n, one in document.get("InferenceComponents", {}).items()}
    users = {one["VariantName"]: one for one in variants} | components
    return {user: expected for user, one in users.items() if one.get("ModelName") == key}


def loaded(world, name):
    """An adapter answers with its own artifact, and the image of its base."""
    adapters = [
        one["InferenceComponentName"]
        for one in described_components(world, name)
        if "BaseInferenceComponentName" in one["Specification"]
    ]
    return {
        user: without(answer, "model_package", *["image"] * (user in adapters))
        for user, answer in answers(world, name).items()
    }


def first_hour(cli, world, name):
    original, before, models = answers(world, name), loaded(world, name), described_models(world, name)
    around, strategy = surroundings(world, name), world.endpoint(name).get("LastDeploymentConfig")
    document = take_over(cli, world, name)

    expected = roll_forward(cli, world, document)
    after = loaded(world, name)
    assert {user for user in before if after[user] != before[user]} == set(expected) != set()
    assert all(after[user].items() >= fields.items() for user, fields in expected.items()), after
    last = without_ours(world.endpoint(name).get("LastDeploymentConfig", {}))
    assert (surroundings(world, name), last) == (around, strategy)
    assert_in_sync(world, name)
    read_every_route(world, name)

    run(cli, f"rollback {name}")
    assert (answers(world, name), described_models(world, name)) == (original, models)
    assert surroundings(world, name) == around
    read_every_route(world, name)
    run(cli, f"history {name} --revisions")
    assert [one["serving"] for one in world.listed("revisions", name) if not one["blocked"]] == [True]
    assert_at_rest(world, name)


@pytest.mark.usefixtures("write")
@pytest.mark.parametrize("built", OURS, ids=lambda built: built.__name__)
def test_an_endpoint_is_adopted_rolled_forward_and_rolled_back(cli, world, built):
    built(world)
    world.advance(2 * MINUTE)
    first_hour(cli, world, "churn")


@pytest.mark.usefixtures("write")
@pytest.mark.skipif(not ESTATES, reason="there is no ../shared/estates beside the project")
@pytest.mark.parametrize("path", ESTATES or [None], ids=lambda path: path and path.stem)
def test_a_real_definition_is_adopted_rolled_forward_and_rolled_back(cli, world, path):
    estate = json.loads(path.read_text())
    build(world.box, estate["calls"])
    world.advance(2 * MINUTE)
    scanned = cli("scan --json")
    assert (scanned.code, [status["findings"] for status in scanned.json["items"]]) == (0, [[]])
    first_hour(cli, world, estate["endpoint"])


@pytest.mark.usefixtures("write")
def test_an_adopted_package_is_tracked_held_verified_and_rolled_back(cli, world):
    package(world)
    world.create_alarm("errors")
    document = take_over(cli, world, "churn")
    document["Models"]["main"] = {"ExecutionRoleArn": ROLE, "Track": {"ModelPackageGroupName": "churn"}}
    checks = {"Invoke": [{"Body": "1", "ExpectMatch": r"/v\d"}], "Alarms": ["errors"], "BakeSeconds": 60}
    document["Policy"] |= {"OnApproval": "hold", "Verify": checks}
    edit_and_apply(cli, document)

    world.register("nonsense")
    world.advance(MINUTE)
    assert (world.status()["waiting"], world.writes()) == ("held", [])
    read_every_route(world, "churn")
    assert (cli("promote churn --json").json["status"], world.serves()) == ("rolled_back", "v1")
    read_every_route(world, "churn")

    world.register("v3")
    world.advance(MINUTE)
    run(cli, "promote churn")
    assert world.serves() == "v3"
    read_every_route(world, "churn")

    run(cli, "rollback churn")
    assert world.serves() == "v1"
    read_every_route(world, "churn")
    assert_at_rest(world, "churn")


@pytest.mark.usefixtures("write")
def test_an_adopted_adapter_is_changed_and_rolled_back(cli, world):
    components_with_an_adapter(world)
    original = answers(world, "churn")
    document = take_over(cli, world, "churn")
    document["InferenceComponents"]["tuned"]["Specification"]["Container"]["ArtifactUrl"] = artifact("next")
    edit_and_apply(cli, document)
    assert [world.component_serves(one) for one in ("base", "tuned")] == ["old", "next"]
    run(cli, "rollback churn")
    assert answers(world, "churn") == original
    assert_at_rest(world, "churn")


@pytest.mark.usefixtures("write")
def test_an_adopted_burstable_endpoint_moves_to_a_type_with_its_own_disk_and_back(cli, world):
    burstable(world)
    around = surroundings(world, "churn")
    document = take_over(cli, world, "churn")
    document["EndpointConfig"]["ProductionVariants"][0]["InstanceType"] = "ml.g5.xlarge"
    edit_and_apply(cli, document)
    assert world.config()["ProductionVariants"][0]["InstanceType"] == "ml.g5.xlarge"
    run(cli, "rollback churn")
    assert (surroundings(world, "churn"), world.serves()) == (around, "old")
    assert_at_rest(world, "churn")
