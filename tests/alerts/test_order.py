"""Which alert goes next."""

from datetime import UTC, datetime, timedelta

import pytest

from chalicelib import wiring
from chalicelib.alerts.alert import Alert, in_order, urgent_first
from chalicelib.alerts.authors import held_back, with_authors
from chalicelib.core.changes.history import Action, Entry
from chalicelib.service.messages import Deliver

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def alert(name, second=0, at=NOW, action=Action.NOTICE, details=(), **fields):
    """`a2!` is the second entry of the endpoint a, and urgent."""
    entry = Entry(
        number=int(name[1]),
        at=at + timedelta(seconds=second),
        action=action,
        message="Traced to ann" if action is Action.TRACED else name,
        details=details,
        loud=name.endswith("!"),
        next_command="sagekeeper status",
    )
    return Alert(endpoint=name[0], entry=entry, **fields)


@pytest.mark.parametrize(
    ("seconds", "order"),
    [
        ({"a1": 0, "b1": 1, "a2": 2}, "a1 b1 a2"),
        ({"a1": 2, "b1": 1, "a2": 0}, "a1 b1 a2"),
        ({"a1": 0, "b1": 1, "b2!": 2, "b3": 3}, "b1 b2! a1 b3"),
        ({"a1": 1, "a0": 2, "a2": 0}, "a1 a2 a0"),
    ],
)
def test_an_endpoints_alerts_keep_the_order_of_its_history(seconds, order):
    waiting = urgent_first(in_order(alert(name, second) for name, second in seconds.items()))
    assert " ".join(one.entry.message for one in waiting) == order


def test_a_later_entry_with_an_earlier_time_is_still_posted_later(world):
    service = wiring.service()
    for name, second in (("a1", 0), ("a2", -1), ("a3!", -2)):
        service.outbox.add(alert(name, second, world.box.now()))
    service.send(Deliver())
    world.advance(30)
    said = "\n".join(world.alerts())
    assert said.index("a: a1") < said.index("a: a2") < said.index("a: a3!")


DRIFT = alert("a1", details=("weights",), awaits_author=True)


@pytest.mark.parametrize(
    ("others", "second", "held", "details"),
    [
        ([], 19, True, ("weights",)),
        ([], 20, False, ("weights",)),
        ([alert("a2")], 1, False, ("weights",)),
        ([alert("b2")], 1, True, ("weights",)),
        (
            [alert("a2", 1, NOW, Action.TRACED, ("weights",), aside=True)],
            1,
            False,
            ("Changed by ann", "weights"),
        ),
        ([alert("a2", 1, NOW, Action.TRACED, ("config",), aside=True)], 1, True, ("weights",)),
        ([alert("b2", 1, NOW, Action.TRACED, ("weights",), aside=True)], 1, True, ("weights",)),
    ],
)
def test_drift_waits_a_moment_for_its_author(others, second, held, details):
    waiting = with_authors([DRIFT, *others])
    assert ("a" in held_back(waiting, NOW + timedelta(seconds=second))) == held
    assert waiting[0].entry.details == details
