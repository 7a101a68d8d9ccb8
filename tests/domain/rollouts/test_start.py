from chalicelib.core.changes.rollout import Scope, Trigger
from chalicelib.domain.declaration.revision import content_id
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.rollouts.start import advance
from chalicelib.domain.state.pins import Pins
from tests.tables import (
    FULL,
    declare,
    failed_on,
    freeze,
    pinned,
    revision,
    rollout,
    situation,
    table,
    variant,
    version_of,
)

APPROVAL, REQUEST = {"queue": [rollout()]}, {"queue": [rollout(Trigger.REQUEST)]}
EDIT = {
    "queue": [rollout(Trigger.DECLARATION, person=True)],
    "declared": declare(variant(count=3)),
    "was": declare(),
}
ROLLBACK = {"queue": [rollout(Trigger.ROLLBACK)], "serves": 2, "rollback_to": revision(1)}
REJECTION = {
    "queue": [rollout(Trigger.REJECTION)],
    "policy": {"OnRejection": "rollback"},
    "serves": 3,
    "served_before": [1],
}
SHUT = {"freeze": freeze(), "shared": FULL, "seen": {"unread": "ListTags is failing"}}


def advanced(given):
    now = situation(**given)
    return advance(now, resolve(now.state, now.seen))


def outcome(rollouts):
    if rollouts.running:
        return f"runs to {version_of(rollouts.running.target)}"
    if rollouts.queue:
        return "in line" if rollouts.in_line else "waits"
    return rollouts.finished.status


@table(
    {
        "an approval": (APPROVAL, "runs to 2"),
        "it takes the newest at its start": (APPROVAL | {"approved": [1, 2, 3]}, "runs to 3"),
        "rejected while it waited": (APPROVAL | {"approved": [1]}, "cancelled"),
        "suspect since it was queued": (APPROVAL | {"shared": failed_on("other", 2)}, "cancelled"),
        "frozen since it was queued": (APPROVAL | {"freeze": freeze()}, "waits"),
        "no place is free": (APPROVAL | {"shared": FULL}, "in line"),
        "frozen, so it keeps no turn": (
            APPROVAL | {"shared": FULL, "freeze": freeze(), "in_line": True},
            "waits",
        ),
        "the look was partial": (APPROVAL | {"seen": {"unread": "Throttled"}}, "waits"),
        "the plan is refused": (APPROVAL | {"status": "Failed"}, "failed"),
        "a request needs no place": (REQUEST | {"shared": FULL}, "runs to 2"),
        "a request in a freeze": (REQUEST | {"freeze": freeze()}, "waits"),
        "a request for what serves": (REQUEST | {"approved": [1]}, "succeeded"),
        "a request whose model was overridden": (
            {"queue": [rollout(Trigger.REQUEST, scope=Scope(models={"main": "other"}))]},
            "cancelled",
        ),
        "an edit needs no place": (EDIT | {"shared": FULL, "approved": [1]}, "runs to 1"),
        "an edit that carries an approval does": (EDIT | {"shared": FULL}, "in line"),
        "a rollback passes everything": (ROLLBACK | SHUT, "runs to 1"),
        "unless its target was rejected while it waited": (ROLLBACK | {"approved": [2]}, "cancelled"),
        "a request for a version that was rejected while it waited": (
            {
                "queue": [
                    rollout(
                        Trigger.REQUEST, scope=Scope(models={"main": content_id(revision(2).models["main"])})
                    )
                ],
                "pins": pinned(2),
                "approved": [1],
            },
            "cancelled",
        ),
        "but for the grant": (ROLLBACK | {"granted": False}, "waits"),
        "and an update that AWS has": (ROLLBACK | {"status": "Creating"}, "waits"),
        "a rejection passes everything": (REJECTION | SHUT, "runs to 1"),
        "approved again while it waited": (REJECTION | {"approved": [1, 3]}, "cancelled"),
    }
)
def test_what_becomes_of_the_first_in_the_queue(given, answer):
    assert outcome(advanced(given).rollouts) == answer


def test_a_rejection_marks_only_what_it_leaves():
    standing = advanced(REJECTION).standing
    assert [n for n in (1, 2, 3) if standing.against(revision(n))] == [3]


def test_a_rejection_pins_nothing():
    assert advanced(REJECTION).spec.pins == Pins()
