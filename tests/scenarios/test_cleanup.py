"""Clean-up deletes what our rollouts left behind, and nothing else."""

import json

import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.world import DAY, HOUR, MINUTE, World, declaration, variant

GRACE = HOUR + MINUTE


@pytest.fixture
def sandbox():
    with Sandbox({"CleanupGraceHours": "1", "CleanupPrefixes": "scratch-, tmp-"}) as box:
        yield box


@pytest.fixture
def worn(deployed):
    """Four versions have served, so the first one's config and model are no longer needed."""
    deployed.first = deployed.config_name(), deployed.model_name()
    deployed.release("v2", "v3", "v4")
    deployed.forget_the_past()
    return deployed


def reasons(survey):
    return {item["name"]: item["reason"] for item in survey["items"]}


@pytest.mark.slow
def test_by_default_the_daily_clean_up_deletes_what_has_been_unused_for_a_day():
    with Sandbox() as box:
        world = World(box)
        world.deploy()
        world.release("v2-broken", "v3")
        world.advance(DAY - HOUR)
        assert world.call("GET", "/cleanup")["surveyed_at"] is not None
        assert (len(world.configs()), len(world.models())) == (3, 3)
        world.advance(DAY - 5 * HOUR)
        assert (len(world.configs()), len(world.models()), world.serves()) == (2, 2, "v3")


@pytest.mark.slow
def test_the_last_three_good_revisions_are_spared_and_the_rest_goes_after_the_grace_period(worn):
    config, model = worn.first
    assert "grace period" in reasons(worn.clean_up())[config]
    assert worn.writes() == []
    worn.advance(GRACE)

    survey = worn.clean_up()

    assert [item["name"] for item in survey["deleted"]] == [config, model]
    assert worn.writes() == ["DeleteEndpointConfig", "DeleteModel"]
    assert (len(worn.configs()), len(worn.models())) == (3, 3)
    assert all("for a rollback" in reason for reason in reasons(survey).values())


@pytest.mark.slow
def test_a_dry_run_only_surveys(worn):
    worn.advance(GRACE)
    assert [i["name"] for i in worn.clean_up(dry_run=True)["items"] if i["deletable"]] == list(worn.first)
    assert worn.writes() == []


@pytest.mark.slow
def test_the_definition_is_saved_before_the_deletion(worn):
    worn.advance(GRACE)
    worn.clean_up()
    key = {"ExpressionAttributeValues": {":pk": {"S": f"deleted#model/{worn.first[1]}"}}}
    table = worn.box.environ["SAGEKEEPER_TABLE"]
    [item] = worn.box.client("dynamodb").query(TableName=table, KeyConditionExpression="pk = :pk", **key)[
        "Items"
    ]
    assert json.loads(item["body"]["S"])["body"]["PrimaryContainer"]["ModelPackageName"].endswith("churn/1")


@pytest.mark.slow
def test_a_config_that_another_endpoint_shares_is_kept(worn):
    worn.fault({"events": "drop"})
    worn.advance(GRACE)
    worn.sm.create_endpoint(EndpointName="borrower", EndpointConfigName=worn.first[0])
    worn.clean_up()
    assert worn.writes() == []


@pytest.mark.slow
@pytest.mark.parametrize("place", ["variant", "shadow", "pool"])
def test_a_model_that_a_remaining_config_names_is_kept(worn, place):
    config, model = worn.first
    worn.create_model("theirs")
    pooled = variant(
        "a",
        "theirs",
        InstancePools=[{"InstanceType": "ml.m5.large", "Priority": 1, "ModelNameOverride": model}],
    )
    del pooled["InstanceType"]
    worn.create_config(
        "theirs",
        [{"variant": variant("a", model), "shadow": variant("a", "theirs"), "pool": pooled}[place]],
        **({"ShadowProductionVariants": [variant("s", model)]} if place == "shadow" else {}),
    )
    worn.advance(GRACE)

    survey = worn.clean_up()

    assert [item["name"] for item in survey["deleted"]] == [config]
    assert reasons(survey)[model] == "config theirs names it"

    worn.sm.delete_endpoint_config(EndpointConfigName="theirs")
    assert "grace period" in reasons(worn.clean_up())[model]


def test_what_others_created_is_deleted_only_when_a_prefix_opts_it_in(world):
    other_stack = [{"Key": "sagekeeper:installation", "Value": "another-stack"}]
    world.create_model("theirs")
    world.create_model("tmp-model")
    world.create_config("another-stacks", [variant("a", "theirs")], Tags=other_stack)
    assert {item["owned"] for item in world.clean_up()["items"]} == {False}
    world.advance(GRACE)
    world.clean_up()
    assert (world.models(), world.configs()) == ({"theirs"}, {"another-stacks"})


@pytest.mark.slow
def test_the_leftovers_of_a_refused_rollout_are_collected(deployed):
    deployed.fault({"quota": {"ml.g5.xlarge": 0}})
    deployed.deploy(declaration(variants=[variant(kind="ml.g5.xlarge")]))
    refused = deployed.calls("UpdateEndpoint")[0].params["EndpointConfigName"]
    deployed.deploy(declaration(variants=[variant(kind="ml.c5.large")]))
    deployed.advance(GRACE)
    assert [item["name"] for item in deployed.clean_up()["deleted"]] == [refused]


@pytest.mark.slow
def test_nothing_of_an_endpoint_in_observe_mode_is_deleted(worn):
    worn.declare(declaration(Mode="observe"))
    worn.advance(GRACE)
    assert "observe mode" in reasons(worn.clean_up())[worn.first[0]]
    assert worn.writes() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "operation", ["ListEndpoints", "ListEndpointConfigs", "ListModels", "DescribeEndpoint", "ListTags"]
)
def test_an_incomplete_listing_deletes_nothing(worn, operation):
    worn.advance(GRACE)
    worn.fault({"operation": operation, "effect": "deny", "times": 1000})
    assert operation in worn.clean_up()["error"]
    assert worn.writes() == []


@pytest.mark.slow
def test_a_resource_that_comes_into_use_after_the_survey_is_spared(worn):
    # Enough to read that the job goes on by cursor, which leaves a moment in which to act.
    worn.create_model("filler")
    for number in range(150):
        worn.create_config(f"filler-{number}", [variant("a", "filler")])
    worn.advance(GRACE)
    worn.fault({"events": "drop"})
    worn.forget_the_past()
    worn.call("POST", "/cleanup", {}, 202)
    worn.until(lambda: worn.calls("DescribeEndpointConfig"))
    assert worn.calls("ListTags") == []

    worn.sm.create_endpoint(EndpointName="latecomer", EndpointConfigName=worn.first[0])
    worn.advance(10 * MINUTE)

    assert worn.writes() == []
    assert len(worn.call("GET", "/cleanup?limit=1000")["items"]) > 150
