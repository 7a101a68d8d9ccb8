"""Findings about declared autoscaling, and about any that was detached and has not come back."""

from collections.abc import Iterator

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.documents.difference import Difference, differences
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.spec import BOUNDS, View, actions, entry_of, in_words, path_of, policies
from chalicelib.parts.autoscaling.timetable import is_over


def findings(view: View) -> Iterator[Finding]:
    for key in view.live.items:
        if entry_of(key) in view.removed:
            yield Finding.left_over(path_of(key), f"The autoscaling of {in_words(key)}")
    for key, wanted in view.wanted.items() if view.steady else ():
        if key in view.memory.detached or key in view.memory.raised:
            continue
        if live := view.live.items.get(key):
            yield from map(Finding.changed, changes(view, key, wanted, live.body))
        else:
            limits = f"{wanted['MinCapacity']} to {wanted['MaxCapacity']}"
            message = f"The {in_words(key)} is not autoscaled, expected {limits}"
            yield Finding(kind=Kind.CHANGED, path=path_of(key), expected=limits, message=message)


def left_detached(view: View) -> Iterator[Finding]:
    if view.memory.restore_error is None:
        return
    for key, raised in view.memory.raised.items():
        yield Finding(
            kind=Kind.UNHEALTHY,
            path=path_of(key) / "MinCapacity",
            expected=raised.saved.body["MinCapacity"],
            actual=raised.minimums[-1],
            message=f"The autoscaling minimum of {in_words(key)} was raised for a ramp and cannot be put back. "
            f"sagekeeper keeps trying. {view.memory.restore_error}",
        )
    for key in view.memory.detached:
        yield Finding(
            kind=Kind.UNHEALTHY,
            path=path_of(key),
            expected="attached",
            actual="detached",
            urgent=True,
            message=f"Autoscaling of {in_words(key)} was detached for an update and cannot be restored, so it may "
            f"not scale as it should. sagekeeper has the saved copy and keeps trying. {view.memory.restore_error}",
        )


def changes(view: View, key: str, wanted: Json, live: Json) -> Iterator[Difference]:
    """Policies, actions, alarms and tags that the declaration does not list are somebody else's."""
    path = path_of(key)
    for bound in BOUNDS:
        if view.memory.scheduled_limits.get(f"{key} {bound}") != live[bound]:
            yield from differences(wanted[bound], live[bound], path / bound)
    yield from differences(
        wanted.get("SuspendedState", {}), live.get("SuspendedState", {}), path / "SuspendedState"
    )
    for tag, value in wanted.get("Tags", {}).items():
        yield from differences(value, live.get("Tags", {}).get(tag), path / "Tags" / tag)
    for name, policy in policies(wanted).items():
        found = policies(live).get(name)
        linked = [
            alarm for alarm in policy.get("AlarmNames", ()) if found and alarm in found.get("AlarmNames", ())
        ]
        at, found = (path / "Policies").item(name), found and found | {"AlarmNames": linked or None}
        yield from differences(view.described.expected(at, policy, found), found, at)
    for name, action in actions(wanted).items():
        found = actions(live).get(name)
        if (
            found
            and found["Schedule"].startswith("rate(")
            and found.get("StartTime", "") > action.get("StartTime", "")
        ):
            # We move its start when we put it back after a detach, to keep it from firing out of turn.
            found = found | {"StartTime": action.get("StartTime")}
        if not is_over(action, view.at):
            at = (path / "ScheduledActions").item(name)
            yield from differences(view.described.expected(at, action, found), found, at)
