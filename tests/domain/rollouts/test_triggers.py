from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Origin, Trigger
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.rollouts.triggers import queue_way_back, queue_what_is_due
from chalicelib.domain.state.drift_log import Heal, drift_id
from tests.tables import (
    DAY,
    DRIFT,
    FULL,
    HOUR,
    NOW,
    block,
    declare,
    freeze,
    revision,
    rollout,
    running,
    situation,
    table,
    variant,
)

HEALS, RETREATS = {"OnDrift": "heal"}, {"OnRejection": "rollback"}
DRIFTED = {"approved": [1], "live": {"a": (1, 5)}, "findings": [DRIFT]}
REJECTED = {"policy": RETREATS, "serves": 2, "served_before": [1], "approved": [1]}


def healed(*ago):
    return [Heal(at=NOW - time, findings=(drift_id(DRIFT, revision(1).fleet_id),)) for time in ago]


@table(
    {
        "settled": ({"approved": [1]}, []),
        "an approval": ({}, [Trigger.APPROVAL]),
        "an edit": (
            {"declared": declare(variant(count=3)), "was": declare(), "approved": [1]},
            [Trigger.DECLARATION],
        ),
        "an edit of policy alone": ({"policy": HEALS, "was": declare(), "approved": [1]}, []),
        "only observed": ({"policy": {"Mode": "observe"}}, []),
        "frozen": ({"freeze": freeze()}, []),
        "not granted": ({"granted": False}, []),
        "no place is free, so it waits in the queue": ({"shared": FULL}, [Trigger.APPROVAL]),
        "already on its way": ({"running": running(to=2)}, []),
        "a person's request is not superseded": ({"queue": [rollout(Trigger.REQUEST)]}, [Trigger.REQUEST]),
        "somebody deleted the endpoint": ({"seen": {"endpoint": None}}, []),
        "drift": (DRIFTED, []),
        "drift that is to be healed": (DRIFTED | {"policy": HEALS}, [Trigger.HEAL]),
        "a heal in a freeze": (DRIFTED | {"policy": HEALS, "freeze": freeze()}, []),
        "a second heal": (DRIFTED | {"policy": HEALS, "heals": healed(HOUR)}, [Trigger.HEAL]),
        "a third heal": (DRIFTED | {"policy": HEALS, "heals": healed(HOUR, 2 * HOUR)}, []),
        "a third heal, a day later": (
            DRIFTED | {"policy": HEALS, "heals": healed(HOUR, DAY)},
            [Trigger.HEAL],
        ),
        "a rejection with nothing to go back to, in a freeze": (
            {"policy": RETREATS, "serves": 3, "freeze": freeze()},
            [],
        ),
    }
)
def test_what_is_queued(given, answer):
    now = situation(**given)
    due = queue_what_is_due(now, resolve(now.state, now.seen))
    assert [one.trigger for one in due.state.rollouts.queue] == answer


def test_a_further_try_is_counted():
    now = situation(to_retry=block(2, blame=Blame.CAPACITY, attempt=1))
    assert queue_what_is_due(now, resolve(now.state, now.seen)).state.rollouts.queue[0].attempt == 2


@table(
    {
        "rejected": ({}, [Trigger.REJECTION]),
        "in a freeze, with an edit waiting": (
            {"freeze": freeze(), "cause": Origin.by("ci", Trigger.DECLARATION)},
            [Trigger.REJECTION],
        ),
        "with no place free": ({"shared": FULL}, [Trigger.REJECTION]),
        "ahead of a request": ({"queue": [rollout(Trigger.REQUEST)]}, [Trigger.REJECTION, Trigger.REQUEST]),
        "in place of automatic work": ({"queue": [rollout(Trigger.HEAL)]}, [Trigger.REJECTION]),
        "a person is rolling back already": ({"queue": [rollout(Trigger.ROLLBACK)]}, [Trigger.ROLLBACK]),
        "not granted": ({"granted": False}, []),
        "nothing served before": ({"served_before": []}, []),
    }
)
def test_what_a_rejection_queues(given, answer):
    after, _ = queue_way_back(situation(**REJECTED | given))
    assert [one.trigger for one in after.rollouts.queue] == answer
