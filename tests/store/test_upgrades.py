"""An upgrade goes on from where the release was, and starts nothing of its own."""

import pytest

from tests.store.upgrading import (
    lost,
    missing_documents,
    roll_back,
    save_and_start_cold,
    serving,
    table_items,
    unsaid,
    upgrade,
)
from tests.world import MINUTE, ROLLOUT, artifact

SWEEP = 5 * MINUTE + 10


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture
def upgraded(world, recording):
    """Loaded, saved and loaded cold, with nothing lost on the way."""
    upgrade(world, recording)
    save_and_start_cold(world, recording["endpoints"])
    assert missing_documents(table_items(world)) <= missing_documents(recording["items"])
    assert unsaid(world, recording["replies"]) == []
    return world


def ids(items):
    return [item["id"] for item in items]


def finish(world, recording, name="churn"):
    """Drives the stored rollouts to their end, and gives the newest one's status. No id may change."""
    world.settle(name)
    before, after = (
        recording["replies"][f"/endpoints/{name}/rollouts"]["items"],
        world.listed("rollouts", name),
    )
    assert ids(after) == ids(before)
    for old, new in zip(before, after, strict=True):
        assert old["revision"] in (None, new["revision"])
        assert new["finished_at"]
    status = world.post("check", 200, name)
    desired = recording["replies"][f"/endpoints/{name}"]["desired_revision"]
    good = recording["replies"][f"/endpoints/{name}/revisions"]["items"]
    arrived = desired if after[0]["status"] == "succeeded" else good[0]["id"]
    assert (status["sync"], status["revision"]) == ("in_sync", arrived)
    assert set(ids(good)) <= set(ids(world.listed("revisions", name)))
    return after[0]["status"]


def still_waits(world, recording, seconds=SWEEP):
    """Gives what it waits for, after a fresh look and a sweep that changed nothing."""
    world.post("check", 200)
    world.advance(seconds)
    assert (world.writes(), world.alerts()) == ([], [])
    before, status = recording["replies"]["/endpoints/churn"], world.status()
    for field in ("sync", "findings", "revision", "desired_revision", "waiting", "pins"):
        assert status[field] == before[field], field
    # A rollout may have gained fields.
    assert not list(lost(before["rollout"], status["rollout"]))
    return status["waiting"]


@pytest.mark.parametrize(
    ("story", "outcome", "writes", "serves", "earlier"),
    [
        ("updating", "succeeded", [], "v2", "v1"),
        slow("reverting", "rolled_back", [], "v2", "v1"),
        slow("rollback_queued", "succeeded", ["UpdateEndpoint"], "v2", "v1"),
        slow("component_updating", "succeeded", [], "v2", "v1"),
    ],
)
def test_a_rollout_goes_on_to_its_end_and_repeats_nothing(
    upgraded, recording, outcome, writes, serves, earlier
):
    assert finish(upgraded, recording) == outcome
    assert (serving(upgraded), upgraded.writes()) == (serves, writes)
    assert roll_back(upgraded) == earlier


@pytest.mark.slow
@pytest.mark.parametrize("story", ["updating"])
def test_a_rollout_goes_on_by_the_message_that_the_release_queued(world, recording):
    upgrade(world, recording)
    world.advance(MINUTE)
    assert world.calls("DescribeEndpoint")
    assert (finish(world, recording), world.serves(), len(world.alerts("succeeded"))) == (
        "succeeded",
        "v2",
        1,
    )


@pytest.mark.slow
@pytest.mark.parametrize("story", ["baking"])
def test_a_bake_lasts_as_long_as_it_would_have(upgraded, recording):
    assert 180 < upgraded.until(lambda: upgraded.status()["rollout"]["finished_at"], 20) <= 260
    assert (finish(upgraded, recording), upgraded.serves(), upgraded.writes()) == ("succeeded", "v2", [])
    assert roll_back(upgraded) == "v1"


@pytest.mark.slow
@pytest.mark.parametrize("story", ["baking"])
def test_a_bake_still_goes_back_when_its_alarm_fires(upgraded):
    upgraded.set_alarm("errors")
    upgraded.settle()
    status = upgraded.status()
    assert (status["rollout"]["status"], status["waiting"], upgraded.serves()) == (
        "rolled_back",
        "blocked",
        "v1",
    )


@pytest.mark.slow
@pytest.mark.parametrize("story", ["detached"])
def test_autoscaling_that_only_the_table_knows_is_put_back(upgraded, recording):
    assert upgraded.all_scaling() == {}
    assert (finish(upgraded, recording), upgraded.serves(), upgraded.limits()) == ("succeeded", "v2", (1, 4))
    restored = upgraded.all_scaling()
    load, wake = (restored["endpoint/churn/variant/a", policy] for policy in ("load", "wake"))
    assert (load["TargetTrackingScalingPolicyConfiguration"]["TargetValue"], wake["Fired by"]) == (
        100,
        ["backlog"],
    )
    assert (roll_back(upgraded), upgraded.all_scaling()) == ("v1", restored)


@pytest.mark.slow
@pytest.mark.parametrize("story", ["in_line"])
def test_a_rollout_in_line_starts_when_the_one_place_is_free(upgraded, recording):
    assert (finish(upgraded, recording), finish(upgraded, recording, "first")) == ("succeeded", "succeeded")
    assert upgraded.status("first")["rollout"]["started_at"] >= upgraded.status()["rollout"]["finished_at"]
    assert (upgraded.serves(), upgraded.serves(name="first"), roll_back(upgraded)) == ("v2", "v2", "v1")


@pytest.mark.slow
@pytest.mark.parametrize("story", ["healing_on_a_copy"])
def test_a_heal_comes_back_from_its_copy_to_the_owners_config(upgraded):
    upgraded.settle()
    status = upgraded.status()
    assert (upgraded.serves(), upgraded.config_name()) == ("new", "churn-config")
    assert (status["rollout"]["id"], status["rollout"]["status"], status["sync"]) == (
        "1",
        "succeeded",
        "in_sync",
    )
    assert upgraded.writes().count("UpdateEndpoint") == 1


@pytest.mark.slow
@pytest.mark.parametrize("story", ["held"])
def test_a_held_version_waits_until_it_is_promoted(upgraded, recording):
    assert (still_waits(upgraded, recording), upgraded.serves()) == ("held", "v1")
    upgraded.post(f"rollouts/{upgraded.status()['rollout']['id']}/promote")
    upgraded.settle()
    assert (upgraded.serves(), roll_back(upgraded)) == ("v2", "v1")


@pytest.mark.slow
@pytest.mark.parametrize("story", ["soaking"])
def test_a_soak_is_neither_cut_short_nor_begun_again(upgraded, recording):
    assert still_waits(upgraded, recording, 9 * MINUTE) == "soak"
    assert upgraded.until(lambda: upgraded.calls("UpdateEndpoint"), 20) < 3 * MINUTE
    upgraded.settle()
    assert (upgraded.serves(), roll_back(upgraded)) == ("v2", "v1")


@pytest.mark.slow
@pytest.mark.parametrize("story", ["frozen"])
def test_a_version_waits_until_both_freezes_are_lifted(upgraded, recording):
    assert still_waits(upgraded, recording) == "frozen"
    upgraded.call("DELETE", "/freeze")
    upgraded.advance(MINUTE)
    assert (upgraded.writes(), upgraded.status()["freeze"]["reason"]) == ([], "its own")
    upgraded.call("DELETE", "/endpoints/churn/freeze")
    upgraded.settle()
    assert (upgraded.serves(), roll_back(upgraded)) == ("v2", "v1")


@pytest.mark.slow
@pytest.mark.parametrize("story", ["pinned_and_blocked"])
def test_a_pin_lasts_until_resume_and_a_block_after_it(upgraded, recording):
    assert (still_waits(upgraded, recording), upgraded.serves()) == ("pinned", "v1")
    upgraded.post("resume", 200)
    upgraded.settle()
    assert (upgraded.serves(), upgraded.status()["waiting"]) == ("v1", "blocked")
    assert (upgraded.writes(), roll_back(upgraded)) == ([], "v2")


@pytest.mark.parametrize(
    "story", ["small_instance", slow("components"), slow("monitors"), slow("autoscaled")]
)
def test_an_endpoint_at_rest_is_left_alone_and_can_be_rolled_back(upgraded, recording):
    parts = upgraded.all_scaling(), upgraded.schedules(), upgraded.components()
    assert still_waits(upgraded, recording) is None
    assert ids(upgraded.listed("revisions")) == ids(
        recording["replies"]["/endpoints/churn/revisions"]["items"]
    )
    assert upgraded.plan(upgraded.call("GET", "/endpoints/churn/declaration"))["steps"] == []
    assert (serving(upgraded), roll_back(upgraded)) == ("v2", "v1")
    assert (upgraded.all_scaling(), upgraded.schedules(), upgraded.components()) == parts


@pytest.mark.slow
@pytest.mark.parametrize("story", ["undeclared"])
def test_an_undeclared_endpoint_is_left_alone_and_still_watched(upgraded, recording):
    assert still_waits(upgraded, recording) is None
    upgraded.replace_config("new")
    upgraded.advance(ROLLOUT)
    assert upgraded.kinds() == ["stale_config"]


@pytest.mark.slow
@pytest.mark.parametrize("story", ["adopted"])
def test_an_adopted_endpoint_is_left_alone_and_can_be_rolled_forward_and_back(upgraded, recording):
    assert still_waits(upgraded, recording) is None
    assert ids(upgraded.listed("revisions")) == [upgraded.status()["revision"]]
    upgraded.post("rollouts", models={"main": {"ModelDataUrl": artifact("new")}})
    upgraded.settle()
    assert (upgraded.serves(), roll_back(upgraded)) == ("new", "old")


def with_traffic(world, error_rate=0.001):
    """A recording holds what was written, and not the load."""
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    world.fault({"behaviour": {"match": "other", "error_rate": error_rate}})


@pytest.mark.parametrize(
    ("story", "error_rate", "outcome", "has_traffic"),
    [
        ("mid_ramp", 0.001, "succeeded", ["b"]),
        slow("mid_ramp", 0.5, "rolled_back", ["a"]),
        slow("ramp_paused", 0.001, "succeeded", ["b"]),
        slow("ramp_turning_back", 0.5, "rolled_back", ["a"]),
        slow("ramp_with_raised_minimum", 0.001, "succeeded", ["b"]),
    ],
)
def test_a_ramp_goes_on(upgraded, recording, story, error_rate, outcome, has_traffic):
    with_traffic(upgraded, error_rate)
    if story == "ramp_paused":
        upgraded.call("DELETE", "/endpoints/churn/freeze")
    upgraded.settle()
    status = upgraded.post("check", 200)
    assert (status["rollout"]["id"], status["rollout"]["status"], status["sync"]) == ("2", outcome, "in_sync")
    assert [name for name, weight in upgraded.live("CurrentWeight").items() if weight] == has_traffic
    if story == "ramp_with_raised_minimum":
        assert upgraded.limits()[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("story", ["judging_a_bake"])
def test_a_bake_that_is_being_judged_goes_on(upgraded, recording):
    with_traffic(upgraded)
    assert (finish(upgraded, recording), upgraded.serves(), upgraded.writes()) == ("succeeded", "v2", [])


@pytest.mark.slow
@pytest.mark.parametrize("story", ["failed_verification"])
def test_a_version_that_failed_is_bad_under_other_settings_and_waits_elsewhere(upgraded, recording):
    assert (still_waits(upgraded, recording), upgraded.status("other")["waiting"]) == ("blocked", "held")
    document = upgraded.call("GET", "/endpoints/churn/declaration")
    document["EndpointConfig"]["ProductionVariants"][0]["InstanceType"] = "ml.c5.large"
    del document["Policy"]["Verify"]
    upgraded.declare(document)
    upgraded.settle()
    assert (upgraded.serves(), upgraded.serves(name="other")) == ("v1", "v1")


@pytest.mark.slow
@pytest.mark.parametrize("story", ["adapter_rolled_back", "everything_pinned"])
def test_what_was_rolled_back_stays_out_after_its_pins_are_dropped(upgraded, story):
    def serves():
        return upgraded.component_serves("legal") if story == "adapter_rolled_back" else upgraded.serves("a")

    before = serves()
    upgraded.post("check", 200)
    upgraded.advance(SWEEP)
    assert (before[1], upgraded.writes(), upgraded.alerts(), upgraded.kinds()) == ("1", [], [], [])
    upgraded.post("resume", 200)
    upgraded.settle()
    assert serves() == before
