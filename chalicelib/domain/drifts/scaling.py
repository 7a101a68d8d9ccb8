"""Findings about declared autoscaling, and about any that was detached and has not come back."""

from collections.abc import Iterator

from chalicelib.domain.difference import Difference, differences
from chalicelib.domain.findings import Finding, Kind
from chalicelib.domain.parts.scaling import BOUNDS, actions, in_words, path_of, policies
from chalicelib.domain.parts.timetable import is_over
from chalicelib.domain.revision import Revision
from chalicelib.domain.situation import Situation
from chalicelib.domain.values import Json


def findings(now: Situation, revision: Revision | None) -> Iterator[Finding]:
    for key in now.seen.scaling:
        if revision and f"scaling {key}" in now.taken_out(revision):
            yield Finding.left_over(path_of(key), f"The autoscaling of {in_words(key)}")
    for key, wanted in revision.scaling.items() if revision and now.steady else ():
        if key in now.state.detached:
            continue
        if live := now.seen.scaling.get(key):
            yield from map(Finding.changed, changes(now, key, wanted, live.body))
        else:
            limits = f"{wanted['MinCapacity']} to {wanted['MaxCapacity']}"
            message = f"The {in_words(key)} is not autoscaled, expected {limits}"
            yield Finding(kind=Kind.CHANGED, path=path_of(key), expected=limits, message=message)


def left_detached(now: Situation) -> Iterator[Finding]:
    """No policy can ignore these."""
    if now.state.restore_error is None:
        return
    for key in now.state.detached:
        yield Finding(
            kind=Kind.UNHEALTHY,
            path=path_of(key),
            expected="attached",
            actual="detached",
            message=f"Autoscaling of {in_words(key)} was detached for an update and cannot be restored, so it may "
            f"not scale as it should. sagekeeper has the saved copy and keeps trying. {now.state.restore_error}",
        )


def changes(now: Situation, key: str, wanted: Json, live: Json) -> Iterator[Difference]:
    """Policies, actions, alarms and tags that the declaration does not list are somebody else's."""
    path = path_of(key)
    for bound in BOUNDS:
        if now.state.scheduled_limits.get(f"{key} {bound}") != live[bound]:
            yield from differences(wanted[bound], live[bound], f"{path}.{bound}")
    yield from differences(
        wanted.get("SuspendedState", {}), live.get("SuspendedState", {}), f"{path}.SuspendedState"
    )
    for tag, value in wanted.get("Tags", {}).items():
        yield from differences(value, live.get("Tags", {}).get(tag), f"{path}.Tags.{tag}")
    for name, policy in policies(wanted).items():
        found = policies(live).get(name)
        linked = [
            alarm for alarm in policy.get("AlarmNames", ()) if found and alarm in found.get("AlarmNames", ())
        ]
        at, found = f"{path}.Policies[{name}]", found and found | {"AlarmNames": linked or None}
        yield from differences(now.state.described.expected(at, policy, found), found, at)
    for name, action in actions(wanted).items():
        found = actions(live).get(name)
        if (
            found
            and found["Schedule"].startswith("rate(")
            and found.get("StartTime", "") > action.get("StartTime", "")
        ):
            # We move its start when we put it back after a detach, to keep it from firing out of turn.
            found = found | {"StartTime": action.get("StartTime")}
        if not is_over(action, now.seen.at):
            at = f"{path}.ScheduledActions[{name}]"
            yield from differences(now.state.described.expected(at, action, found), found, at)
