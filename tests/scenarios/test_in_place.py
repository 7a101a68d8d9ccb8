"""The cheapest operation wins, and a rollout changes only what it is about."""

import pytest

from tests.world import MINUTE, ROLLOUT, config_led, declaration, model, two_variants, variant

IN_PLACE = "UpdateEndpointWeightsAndCapacities"


def test_new_weights_are_one_call_with_no_new_config_and_no_fight_with_the_scaler(world):
    world.deploy(two_variants())
    world.autoscale()
    world.set_count(5)
    world.advance(3 * MINUTE)
    world.fault({"quota": {"ml.m5.large": 6}})
    configs = world.configs()
    world.forget_the_past()

    world.deploy(two_variants(5, 5))

    assert (world.writes(), world.configs(), world.kinds()) == ([IN_PLACE], configs, [])
    assert world.live("CurrentWeight") == {"a": 5, "b": 5}
    assert world.live("CurrentInstanceCount") == {"a": 5, "b": 1}


@pytest.mark.slow
def test_counts_change_one_variant_at_a_time_growing_before_the_shift_and_shrinking_after(world):
    world.deploy(two_variants())
    document = two_variants(1, 9)
    a, b = document["EndpointConfig"]["ProductionVariants"]
    a["InitialInstanceCount"], b["InitialInstanceCount"] = 1, 4
    world.forget_the_past()
    world.deploy(document)

    sent = [call.params["DesiredWeightsAndCapacities"][0] for call in world.calls(IN_PLACE)]
    assert sent == [
        {"VariantName": "b", "DesiredInstanceCount": 4},
        {"VariantName": "a", "DesiredWeight": 1},
        {"VariantName": "a", "DesiredInstanceCount": 1},
    ]
    assert (world.writes(), world.kinds()) == ([IN_PLACE] * 3, [])


@pytest.mark.slow
def test_a_new_model_keeps_the_live_counts_and_the_weights_set_by_hand(world):
    world.deploy(two_variants())
    world.set_count(8)
    world.advance(3 * MINUTE)
    world.set_weights(a=1, b=3)
    world.advance(3 * MINUTE)
    findings = world.status()["findings"]

    world.release("v2")

    assert world.serves() == "v2"
    assert world.live("CurrentInstanceCount") == {"a": 8, "b": 1}
    assert world.live("CurrentWeight") == {"a": 1, "b": 3}
    assert world.config()["ProductionVariants"][0]["InitialInstanceCount"] == 8
    assert world.status()["findings"] == findings != []


@pytest.mark.slow
def test_a_scale_out_between_the_plan_and_the_update_is_not_undone(deployed):
    deployed.autoscale()
    deployed.register("v2")
    deployed.until_called("CreateEndpointConfig")
    deployed.set_count(6)
    deployed.advance(2 * ROLLOUT)
    assert (deployed.serves(), deployed.live("CurrentInstanceCount")) == ("v2", {"a": 6})
    assert deployed.writes().count("UpdateEndpoint") == 1


def test_a_change_of_weights_leaves_other_drift_alone(world):
    world.deploy(two_variants())
    world.set_count(4, "b")
    world.advance(3 * MINUTE)
    world.deploy(two_variants(1, 1))
    assert (world.live("CurrentInstanceCount"), world.kinds()) == ({"a": 2, "b": 4}, ["changed"])


def test_every_other_field_survives_a_new_model(world):
    capture = {
        "InitialSamplingPercentage": 20,
        "DestinationS3Uri": "s3://c",
        "CaptureOptions": [{"CaptureMode": "Input"}],
    }
    config = {"DataCaptureConfig": capture, "KmsKeyId": "alias/serving"}
    variants = [variant(VolumeSizeInGB=50, RoutingConfig={"RoutingStrategy": "RANDOM"})]
    world.deploy(declaration(variants=variants, config=config))

    def settings():
        described = world.config()
        del described["ProductionVariants"][0]["ModelName"]
        return {
            k: v for k, v in described.items() if not k.startswith(("EndpointConfig", "Creation", "Response"))
        }

    before = settings()
    world.release("v2")
    assert (world.serves(), settings()) == ("v2", before)


def test_detailed_observability_that_was_off_is_not_switched_on_by_a_copy(world):
    world.build(MetricsConfig={"EnableDetailedObservability": False})
    world.deploy(declaration(model("v2")))
    assert (world.serves(), world.config()["MetricsConfig"]["EnableDetailedObservability"]) == ("v2", False)


def test_tags_go_on_what_is_created_and_change_without_a_new_fleet(world):
    world.deploy(declaration(blocks={"Tags": {"team": "growth", "old": "yes"}}))
    world.forget_the_past()
    world.deploy(declaration(blocks={"Tags": {"team": "risk"}}))

    assert set(world.writes()) == {"AddTags", "DeleteTags"}
    for kind, name in (
        ("endpoint", "churn"),
        ("endpoint-config", world.config_name()),
        ("model", world.model_name()),
    ):
        assert world.tags(kind, name) == {
            "team": "risk",
            "sagekeeper:installation": "sagekeeper",
            "sagekeeper:endpoint": "churn",
        }


@pytest.mark.slow
def test_a_config_led_endpoint_takes_weight_requests_until_resumed(world):
    world.build(variants=[variant("a", "churn-old", weight=3), variant("b", "churn-old")])
    world.declare(config_led(OnDrift="heal"))
    world.post("rollouts", weights={"b": 3})
    world.advance(ROLLOUT)
    assert (world.live("CurrentWeight"), world.kinds(), world.writes()) == ({"a": 3, "b": 3}, [], [IN_PLACE])

    world.post("resume", 200)
    world.advance(ROLLOUT)
    assert (world.live("CurrentWeight"), world.kinds()) == ({"a": 3, "b": 1}, [])


@pytest.mark.slow
def test_a_count_that_the_quota_refuses_is_tried_once_and_holds_up_no_approval(deployed):
    deployed.fault({"quota": {"ml.m5.large": 4}})
    deployed.deploy(declaration(variants=[variant(count=50)]))
    assert (len(deployed.calls(IN_PLACE)), deployed.status()["waiting"]) == (1, "blocked")
    deployed.release("v2")
    assert (deployed.serves(), deployed.live("CurrentInstanceCount")) == ("v2", {"a": 1})
    deployed.deploy(declaration(variants=[variant(count=3)]))
    assert (deployed.live("CurrentInstanceCount"), deployed.status()["waiting"]) == ({"a": 3}, None)
