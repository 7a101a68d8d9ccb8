from chalicelib.core.changes.outcome import Intent
from chalicelib.core.changes.rollout import Trigger
from chalicelib.domain.rollouts.interrupts import interrupted, stop_if_rejected
from chalicelib.gates.facts import Shared
from chalicelib.parts.autoscaling.steps import RestoreScaling
from tests.tables import (
    FULL,
    NOW,
    SWAP,
    SWAP_AND_BAKE,
    failed_on,
    freeze,
    package,
    pinned,
    rollout,
    running,
    situation,
    table,
)

FROZEN, SUSPECT = {"shared": Shared(freeze=freeze())}, {"shared": failed_on("other", 2)}
OBSERVED, ROLLBACK = {"policy": {"Mode": "observe"}}, {"queue": [rollout(Trigger.ROLLBACK, id="8")]}
UNSENT, BAKING = running(done=1), running(steps=SWAP_AND_BAKE, done=2)
SENT = UNSENT.with_intent(Intent(at=NOW, modified=NOW))
RESTORING = running(steps=(*SWAP, RestoreScaling(keys=("variant/a",))), done=2)


@table(
    {
        "nothing is in the way": ((UNSENT, {}), None),
        "a freeze before the update is sent": ((UNSENT, FROZEN), "cancelled"),
        "a person's waits for the freeze to end": (
            (running(Trigger.DECLARATION, person=True), FROZEN),
            "queued",
        ),
        "so does a further try": ((running(attempt=1), FROZEN), "queued"),
        "a freeze after the update is sent": ((SENT, FROZEN), None),
        "a freeze in the bake": ((BAKING, FROZEN), None),
        "a freeze in a rollback": ((running(Trigger.REJECTION), FROZEN), None),
        "the grant is withdrawn": ((UNSENT, {"granted": False}), "cancelled"),
        "the places have filled": ((UNSENT, {"shared": FULL}), None),
        "it fails elsewhere": ((UNSENT, SUSPECT), "cancelled"),
        "it fails elsewhere, but was promoted in spite of that": (
            (UNSENT, SUSPECT | {"trusted": [package(2)]}),
            None,
        ),
        "it fails elsewhere, but was asked for": (
            (running(Trigger.REQUEST), SUSPECT | {"pins": pinned(2)}),
            None,
        ),
        "it fails elsewhere, too late": ((SENT, SUSPECT), None),
        "observe before the update": ((UNSENT, OBSERVED), "cancelled"),
        "observe in the bake": ((BAKING, OBSERVED), "cancelled"),
        "observe lets a restore finish": ((RESTORING, OBSERVED), None),
        "a rollback goes ahead": ((UNSENT, ROLLBACK), "superseded"),
        "a rollback ends a bake": ((BAKING, ROLLBACK), "superseded"),
        "a rejection ends a bake": ((BAKING, {"queue": [rollout(Trigger.REJECTION, id="8")]}), "superseded"),
        "a rollback waits for AWS": ((SENT, ROLLBACK), None),
        "a request waits its turn": ((BAKING, {"queue": [rollout(Trigger.REQUEST, id="8")]}), None),
    }
)
def test_how_a_running_rollout_is_stopped(given, answer):
    run, world = given
    now = situation(running=run, **world)
    stopped = interrupted(now.state, run, lambda: now.seen.gates, NOW)
    assert (stopped and stopped.ending.status) == answer


@table(
    {
        "still approved": ((UNSENT, [1, 2]), None),
        "rejected before the update": ((UNSENT, [1]), "cancelled"),
        "rejected after it": ((SENT, [1]), None),
        "what it leaves is rejected": ((UNSENT, [2]), None),
    }
)
def test_a_version_that_lost_its_approval_is_not_loaded(given, answer):
    run, approved = given
    ending = stop_if_rejected(situation(running=run, approved=approved)).running.ending
    assert (ending and ending.status) == answer
