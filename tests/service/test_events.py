import json
from pathlib import Path

import pytest

from chalicelib import wiring
from chalicelib.service import events
from tests.world import MINUTE, World, variant

SAMPLES = sorted((Path(__file__).parents[3] / "shared" / "events").glob("*.json"))


def envelope(kind, detail):
    return {
        "version": "0",
        "id": "an-id",
        "detail-type": kind,
        "source": "aws.sagemaker",
        "account": "123456789012",
        "time": "2026-01-05T10:00:00Z",
        "region": "us-east-1",
        "resources": [],
        "detail": detail,
    }


def api_call(name, parameters, **more):
    return envelope(
        events.API_CALL,
        {
            "eventSource": "sagemaker.amazonaws.com",
            "eventName": name,
            "requestParameters": parameters,
            **more,
        },
    )


def looked_at(world, event):
    world.forget_the_past()
    world.box.emit(event)
    world.advance(10)
    return {call.params["EndpointName"] for call in world.calls("DescribeEndpoint")}


def dropped(world):
    return [line for line in world.box.logs if "cannot be read" in line]


@pytest.mark.skipif(
    not SAMPLES, reason="the folder of AWS's published sample events is not beside the checkout"
)
def test_every_published_sample_is_handled(world):
    for path in SAMPLES:
        sample = json.loads(path.read_text())
        event = sample if "detail" in sample else envelope(events.API_CALL, sample)
        named = event["detail"].get("EndpointName") or event["detail"].get("requestParameters", {}).get(
            "endpointName"
        )
        assert looked_at(world, event) == ({named} if named else set()), path.name
    assert (dropped(world), world.alerts(), world.call("GET", "/endpoints")["items"]) == ([], [], [])


def test_each_kind_of_event_leads_to_a_look_at_the_endpoints_it_concerns(deployed):
    package = "arn:aws:sagemaker:us-east-1:123456789012:model-package/CHURN/1"
    for event, concerned in [
        (
            envelope(
                "SageMaker Endpoint State Change", {"EndpointName": "churn", "EndpointStatus": "DELETED"}
            ),
            True,
        ),
        (
            envelope(
                "SageMaker Endpoint Config State Change", {"EndpointConfigName": deployed.config_name()}
            ),
            True,
        ),
        (envelope("SageMaker Model State Change", {"ModelName": deployed.model_name(), "Tags": None}), True),
        (envelope("SageMaker Model Package State Change", {"ModelPackageGroupName": "churn"}), True),
        (api_call("UpdateModelPackage", {"modelPackageArn": package}), True),
        (api_call("DeleteModel", {"modelName": deployed.model_name()}), True),
        (api_call("DeleteModel", {"modelName": "somebody-elses"}), False),
        (api_call("DeleteEndpoint", {"endpointName": "churn"}, errorCode="AccessDenied"), False),
    ]:
        assert looked_at(deployed, event) == ({"churn"} if concerned else set()), event


@pytest.mark.parametrize(
    "event",
    [
        envelope("SageMaker Endpoint State Change", {}),
        envelope("SageMaker Endpoint State Change", {"EndpointName": ["churn"]}),
        envelope("SageMaker Endpoint State Change", {"EndpointName": "not a name!"}),
        envelope("SageMaker Model State Change", {"PrimaryContainer": {"Environment": {"TOKEN": "hunter2"}}}),
        api_call("UpdateEndpoint", None),
    ],
)
def test_an_event_that_cannot_be_read_is_logged_and_dropped(world, event):
    assert looked_at(world, event) == set()
    [line] = dropped(world)
    assert "hunter2" not in line


def test_a_message_that_cannot_be_read_does_not_harm_its_batch_and_becomes_a_dead_letter(sandbox):
    world = World(sandbox)
    bodies = ["not json", '{"kind": "look"}', '{"kind": "look", "endpoint": "churn"}', "[]"]
    entries = [{"Id": str(number), "MessageBody": body} for number, body in enumerate(bodies)]
    queue = world.box.environ["SAGEKEEPER_BACKGROUND_QUEUE"]
    world.box.client("sqs").send_message_batch(QueueUrl=queue, Entries=entries)
    world.advance(4 * MINUTE)
    assert (len(dropped(world)), len(world.calls("DescribeEndpoint"))) == (3, 1)
    world.advance(20 * MINUTE)
    assert sorted(letter.body for letter in world.box.dead_letters) == sorted({*bodies} - {bodies[2]})


def test_news_of_an_undeclared_endpoint_keeps_out_of_the_way_of_rollouts(deployed):
    def readers(name):
        reads = deployed.calls("DescribeEndpoint")
        return {call.function for call in reads if call.params["EndpointName"] == name}

    deployed.forget_the_past()
    deployed.create_model("other")
    deployed.create_config("other", [variant("a", "other")])
    deployed.sm.create_endpoint(EndpointName="other", EndpointConfigName="other")
    deployed.sm.update_endpoint_weights_and_capacities(
        EndpointName="churn", DesiredWeightsAndCapacities=[{"VariantName": "a", "DesiredInstanceCount": 3}]
    )
    deployed.advance(10)
    assert (readers("other"), readers("churn")) == ({"background_worker"}, {"urgent_worker"})


def test_many_hints_make_one_look(deployed):
    for _ in range(20):
        deployed.box.emit(envelope("SageMaker Endpoint State Change", {"EndpointName": "churn"}))
    deployed.advance(10)
    assert len(deployed.calls("DescribeEndpoint")) <= 2


def test_a_hint_that_meets_a_held_lease_is_not_lost(deployed):
    with wiring.service().leases.hold("churn"):
        deployed.replace_config("new")
        deployed.advance(20)
        assert deployed.calls("DescribeEndpoint") == []
    deployed.advance(10)
    assert deployed.kinds() == ["stale_config"]


@pytest.mark.parametrize(
    ("elsewhere", "noted"), [({}, 1), ({"account": "111122223333"}, 0), ({"region": "eu-west-1"}, 0)]
)
def test_a_call_in_another_account_or_region_names_no_author(deployed, elsewhere, noted):
    who = {"userIdentity": {"arn": "arn:aws:iam::111122223333:user/x"}, "eventID": "1"}
    event = api_call("UpdateEndpoint", {"endpointName": "churn"}, eventTime="2026-01-05T10:09:00Z", **who)
    looked_at(deployed, event | elsewhere)
    writes = [
        call
        for call in deployed.box.calls
        if call.function == "sagemaker_call" and call.operation == "PutItem"
    ]
    assert len(writes) == noted
