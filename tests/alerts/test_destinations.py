"""What the webhook, EventBridge and SNS are told."""

import re

import pytest

from chalicelib import wiring
from chalicelib.alerts.events import DETAIL_TYPES
from sagekeeper.project import project_root
from tests.alerts.listening import events, pages, top_level
from tests.store.test_formats import open_table
from tests.world import DAY, HOUR, MINUTE, World, declaration, tracked, two_variants

DOWN = {
    "slack": {"slack_status": 503},
    "events": {"operation": "PutEvents", "effect": "error", "times": 10**6},
    "pages": {"operation": "Publish", "effect": "error", "times": 10**6},
}


def test_a_routine_rollout_is_one_message_two_events_and_no_page(deployed):
    deployed.release("v2")
    [message] = deployed.alerts()
    assert ("succeeded" in message, "Next" in message, pages(deployed)) == (True, False, [])
    started, finished = events(deployed)[-2:]
    assert (started["type"], started["rollout"]["status"]) == ("Rollout Started", "running")
    assert (finished["type"], finished["rollout"]["status"]) == ("Rollout Finished", "succeeded")
    assert (finished["version"], finished["rollout"]["models"]) == (1, {"main": "churn/2"})
    assert started["sequence"] < finished["sequence"]

    manual = (project_root() / "docs/alerts.md").read_text()
    named = set(re.findall(r'[`"]([\w ]+)[`"]', manual))
    assert {*finished, *finished["rollout"], *DETAIL_TYPES.values()} - named - {"type"} == set()


def test_an_endpoint_that_is_down_pages_once_and_so_does_its_end_even_when_muted(deployed):
    deployed.call("PUT", "/endpoints/churn/mute", {"seconds": DAY})
    deployed.fault({"endpoint_status": {"churn": "OutOfService"}})
    deployed.advance(16 * MINUTE)
    assert pages(deployed) == [("churn/down", "ALARM")]
    deployed.fault({"endpoint_status": {"churn": "InService"}})
    deployed.advance(6 * MINUTE)
    assert pages(deployed) == [("churn/down", "ALARM"), ("churn/down", "OK")]
    findings = [(one["type"], one["finding"]["kind"]) for one in events(deployed) if "finding" in one]
    assert findings == [("Finding Opened", "unhealthy"), ("Finding Cleared", "unhealthy")]


@pytest.mark.slow
@pytest.mark.parametrize(("way_back_fails", "states"), [(False, []), (True, ["ALARM", "OK"])])
def test_a_bad_build_pages_only_if_the_rollback_fails(world, way_back_fails, states):
    world.deploy(declaration(Verify={"Invoke": [{"Body": "1", "ExpectMatch": "v1"}]}))
    if way_back_fails:
        world.fault({"update_outcome": "silent_rollback", "skip": 1})
    world.register("nonsense")
    world.advance(HOUR)
    assert (world.serves(), pages(world)) == ("v1", [("churn/bad_build", state) for state in states])


@pytest.mark.slow
def test_blindness_pages_at_its_start_and_its_end(deployed):
    deployed.fault({"operation": "ListEndpoints", "effect": "deny", "times": 10**6})
    deployed.advance(30 * MINUTE)
    deployed.clear_faults()
    deployed.advance(10 * MINUTE)
    assert pages(deployed) == [("sagekeeper/blind", "ALARM"), ("sagekeeper/blind", "OK")]


def test_an_event_that_fails_inside_a_200_is_sent_again_and_the_others_are_not(deployed):
    deployed.fault({"failed_entries": 1})
    deployed.fault({"endpoint_status": {"churn": "Failed"}})
    deployed.advance(6 * MINUTE)
    assert sorted(one["type"] for one in events(deployed)[2:]) == ["Emergency Opened", "Finding Opened"]
    assert [len(c.params["Entries"]) for c in deployed.box.calls if c.operation == "PutEvents"] == [2, 1]


@pytest.mark.slow
@pytest.mark.parametrize("down", DOWN)
def test_a_destination_that_is_down_delays_no_other_and_loses_nothing(deployed, down):
    def told():
        heard = {
            "slack": deployed.alerts(),
            "events": events(deployed, "Finding Opened"),
            "pages": pages(deployed),
        }
        return {place for place, alerts in heard.items() if alerts}

    deployed.fault(DOWN[down])
    deployed.fault({"endpoint_status": {"churn": "OutOfService"}})
    deployed.until(lambda: told() == DOWN.keys() - {down}, 10, 6 * MINUTE)
    deployed.advance(HOUR)
    health = deployed.call("GET", "/health")
    assert [*health["delivery_errors"], *(["slack"] if health["slack_error"] else [])] == [down]
    deployed.clear_faults()
    deployed.advance(10 * MINUTE)
    assert (told(), pages(deployed)[0]) == (DOWN.keys(), ("churn/down", "ALARM"))
    assert deployed.call("GET", "/health")["delivery_errors"] == {}


@pytest.mark.parametrize("trail", [True, False])
def test_a_change_of_weights_waits_for_its_author_only_where_a_trail_logs(world, trail):
    world.deploy(two_variants())
    world.fault({"trail": trail})
    world.set_weights(a=1, b=1)
    world.until(world.kinds)
    waited = world.until(lambda: world.alerts("Drift found"))
    [alert] = world.alerts("Drift found")
    assert ("Changed by" in alert, waited <= (20 if trail else 5)) == (trail, True)


@pytest.mark.long
@pytest.mark.parametrize("app", [False, True], ids=["webhook", "app"])
@pytest.mark.parametrize("day", [40 * MINUTE, DAY], ids=["short days", "whole days"])
def test_a_week_of_ten_models_is_twenty_messages_whichever_destination_is_down(world, app, day):
    groups = [f"model{number}" for number in range(10)]
    if app:
        world.fault({"slack_app": True})
    for group in groups:
        world.register("v1", group=group)
        after = {"EndpointName": f"{group}-staging", "SoakSeconds": 10 * MINUTE}
        world.declare(declaration(tracked(group), name=f"{group}-staging"))
        world.declare(declaration(tracked(group), name=group, After=after))
    world.advance(HOUR)
    assert {world.serves(name=group) for group in groups} == {"v1"}
    world.forget_the_past()
    world.box.events.clear()
    for number, down in enumerate([None, "slack", None, "events", None, "pages", None]):
        if down:
            world.fault(DOWN[down])
        for group in groups[number::7]:
            world.register("v2", group=group)
        world.advance(day)
        world.clear_faults()
    assert {world.serves(name=group) for group in groups} == {"v2"}
    said = "\n".join(message["text"] for message in top_level(world))
    assert (len(top_level(world)) <= 20, said.count("succeeded"), pages(world)) == (True, 20, [])
    assert len(events(world, "Rollout Started")) == len(events(world, "Rollout Finished")) == 20


@pytest.mark.parametrize("number", [1, 2])
def test_alerts_that_wait_in_an_older_table_are_delivered(aws, number):
    world = World(aws)
    world.advance(3 * HOUR)  # The tables were recorded before this time.
    open_table(world, number)
    owed = [alert.entry.message for alert in wiring.service().outbox.waiting()]
    world.advance(9 * MINUTE)
    assert owed
    assert [message for message in owed if not world.alerts(message)] == []
