from pathlib import Path
from types import SimpleNamespace

import yaml

from chalicelib.platform import Platform
from sagekeeper.sandbox.server import serve
from tests.world import MINUTE, ROLE, ROLLOUT, World, tracking_policy, variant


def reads_only(world):
    return all(
        call.operation.startswith(("Describe", "List"))
        for call in world.box.calls
        if call.caller == "external"
    )


def test_scan_shows_the_worst_first_with_owners_and_what_dangles(cli, world):
    world.build("fine", tags=[{"Key": "Team", "Value": "growth"}])
    world.autoscale(name="fine")
    world.build("stale")
    world.replace_config("new", "stale")
    world.build("bereft")
    world.sm.delete_model(ModelName="bereft-old")
    world.box.calls.clear()

    result = cli("scan")

    rows = [line.split() for line in result.out.splitlines()[1:4]]
    assert [row[:2] for row in rows] == [
        ["stale", "stale_config"],
        ["bereft", "missing_model"],
        ["fine", "in"],
    ]
    assert (result.code, reads_only(world), rows[2][-1], "autoscaled" in rows[2]) == (2, True, "growth", True)
    assert [(item["kind"], item["name"]) for item in cli("scan --json").json["dangling"]] == [
        ("model", "stale-old")
    ]
    assert cli("scan fine").code == 0
    assert "no endpoint named nope" in cli("scan nope").err


def test_scan_keeps_inside_the_rate_limits_rides_out_throttling_and_marks_what_it_cannot_read(aws, offline):
    world = World(aws)
    world.create_model("shared")
    for number in range(30):
        world.create_config(f"e{number}", [variant("a", "shared")])
        world.sm.create_endpoint(EndpointName=f"e{number}", EndpointConfigName=f"e{number}")
    world.advance(ROLLOUT)
    for number in range(10):
        world.fault({"operation": "DescribeEndpoint", "effect": "throttle", "skip": 3 * number})
    world.fault({"operation": "DescribeScalableTargets", "effect": "deny", "skip": 7})

    # The sandbox applies rate limits and faults to the service's session.
    clock = SimpleNamespace(now=aws.now, sleep=aws.advance)
    result = offline("scan --json", platform=Platform(session=aws.service_session, clock=clock))

    assert sorted(status["sync"] for status in result.json["items"]) == ["in_sync"] * 29 + ["unknown"]
    assert (result.code, "Read 30 of 30" in result.err) == (1, True)
    assert len([call for call in aws.calls if call.error == "ThrottlingException"]) == 10


def test_adopt_writes_a_short_file_offers_track_and_switching_to_it_deploys_nothing(cli, world, write):
    package = world.register("v1")
    world.sm.create_model(
        ModelName="model-2026-01-05", ExecutionRoleArn=ROLE, Containers=[{"ModelPackageName": package}]
    )
    world.create_config("config-2026-01-05", [variant("a", "model-2026-01-05")])
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="config-2026-01-05")
    world.advance(ROLLOUT)
    world.scaling.put_scaling_policy(**world.autoscale(), **tracking_policy())
    world.set_count(4)
    world.advance(2 * MINUTE)

    text = cli("adopt churn").out

    assert "# Track: {ModelPackageGroupName: churn}" in text
    document = yaml.safe_load(text)
    assert document == {
        "EndpointName": "churn",
        "Models": {"main": {"ExecutionRoleArn": ROLE, "PrimaryContainer": {"ModelPackageName": package}}},
        "EndpointConfig": {
            "ProductionVariants": [
                {
                    "VariantName": "a",
                    "ModelName": "main",
                    "InstanceType": "ml.m5.large",
                    "InitialInstanceCount": 1,
                }
            ]
        },
        "AutoScaling": [
            {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 10, "Policies": [tracking_policy()]}
        ],
        "Policy": {"Mode": "observe"},
    }
    world.declare(document)
    tracking = (
        text.replace("# Track", "Track")
        .replace(f"ModelPackageName: {package}", "")
        .replace("observe", "manage")
    )
    assert cli(f"apply {write(tracking)} --yes").code == 0
    assert (world.stays_quiet(), world.listed("rollouts")) == (True, [])
    world.release("v2")
    assert world.serves() == "v2"


def test_adopt_warns_of_a_stale_endpoint_and_keeps_every_value_without_writing_it(cli, world, write):
    world.build()
    world.sm.delete_model(ModelName="churn-old")
    environment = {
        "HF_TOKEN": "abc",
        "DB": "pg://me:pw@host",
        "TOKENIZERS_PARALLELISM": "x",
        "MAX_TOKEN": "0755",
        "HF_TASK": "${env:HOME}",
    }
    world.create_model("churn-old", "new", Environment=environment)

    result = cli("adopt churn --out .")

    assert ("It is stale" in result.err, "pw@" in result.err) == (True, False)
    assert cli("validate churn.yaml --json").json["items"][0]["Models"]["main"]["PrimaryContainer"][
        "Environment"
    ] == dict.fromkeys(environment, "(as deployed)") | {"HF_TASK": "${env:HOME}"}

    Path("churn.yaml").write_text("edited")
    assert (cli("adopt churn --out .").code, Path("churn.yaml").read_text()) == (1, "edited")


def test_one_endpoint_that_cannot_be_adopted_does_not_stop_the_rest(cli, world):
    for name in ("bereft", "fine"):
        world.build(name)
    world.sm.delete_endpoint_config(EndpointConfigName="bereft-config")
    result = cli("adopt --all --json")
    assert (result.code, [one["EndpointName"] for one in result.json["items"]]) == (1, ["fine"])
    assert cli("adopt bereft --config-led --json").json["items"] == [
        {"EndpointName": "bereft", "Policy": {"Mode": "observe"}}
    ]


def test_usage_is_read_for_the_days_before_aws_own_date(world, offline, monkeypatch):
    world.build()
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 10}})
    world.advance(20 * MINUTE)
    with serve(world.box, 0, running=False) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        scanned = offline("scan --usage")
        retired = offline(f"retire churn --yes --url {url}/api")
    assert "not known" not in scanned.out.lower()
    assert "requests in the last day" in retired.err
