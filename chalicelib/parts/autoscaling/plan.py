"""Makes declared autoscaling so, and removes what was taken out of the declaration."""

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.documents.difference import Difference, differences, heeded
from chalicelib.core.documents.path import overlap, within
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.drift import changes
from chalicelib.parts.autoscaling.spec import (
    BOUNDS,
    SUSPENSIONS,
    AlarmLink,
    Target,
    View,
    actions,
    dimension_for,
    entry_of,
    in_words,
    path_of,
    policies,
)
from chalicelib.parts.autoscaling.steps import RemoveScaling, RestoreScaling, SetScaling
from chalicelib.parts.autoscaling.timetable import is_over


def plan(view: View, so_far: Plan) -> Plan:
    ended = {key for step in so_far.steps if isinstance(step, RestoreScaling) for key in step.dropping}
    attached = {
        key: live for key, live in {**view.live.items, **view.memory.detached}.items() if key not in ended
    }
    result = Plan()
    for key, live in attached.items():
        if entry_of(key) in view.removed:
            step = RemoveScaling(key=key, dimension=live.dimension, part=path_of(key))
            result += Plan(steps=(step,), changes=(Difference(path=path_of(key), actual=_limits(live.body)),))
    for key in view.wanted:
        result += _one(view, key, attached.get(key))
    return result


def _one(view: View, key: str, live: Target | None) -> Plan:
    wanted, path = view.wanted[key], path_of(key)
    before = view.applied.get(key)
    correcting = view.corrects(path) or before is None or view.endpoint is None
    old_tags = view.applied_tags
    if before == wanted and old_tags == view.tags and not correcting:
        return Plan()
    dimension = dimension_for(key, view.config)
    if dimension is None:
        raise Refused(
            "impossible", f"AutoScaling names the {in_words(key)}, which the endpoint does not have."
        )
    body = live.body if live else {}
    found = heeded(view.ignored, list(changes(view, key, wanted, body))) if live else []
    if live and not correcting:
        # Only what the revision changes. Other drift stays a finding.
        revised = [d.path for d in differences(_padded(wanted), _padded(before or {}), path)]
        found = [d for d in found if any(overlap(d.path, p) for p in revised)]

    # A limit that is still at its declared value follows the declaration, even if an action gives it that value too.
    followed = [bound for bound in BOUNDS if before and body.get(bound) == before[bound] != wanted[bound]]
    raised = heeded(
        view.ignored, [Difference(path=f"{path}.{b}", expected=wanted[b], actual=body[b]) for b in followed]
    )
    found += [difference for difference in raised if difference not in found]

    def due(field: str) -> bool:
        return live is None or any(within(d.path, path / field) for d in found)

    settings: Json = {bound: wanted[bound] for bound in BOUNDS if due(bound)}
    if (body | settings)["MinCapacity"] > (body | settings)["MaxCapacity"]:
        settings = {bound: wanted[bound] for bound in BOUNDS}
    if due("SuspendedState"):
        settings["SuspendedState"] = {flag: flag in wanted.get("SuspendedState", {}) for flag in SUSPENSIONS}
    gone, put = (
        view.removed,
        [p for name, p in policies(wanted).items() if due(f"Policies[{name}]")],
    )
    # AWS cannot change a policy's type, so such a policy is deleted first.
    retyped = [
        p["PolicyName"]
        for p in put
        if policies(body).get(p["PolicyName"], p)["PolicyType"] != p["PolicyType"]
    ]
    tags, tags_before = (
        {**view.tags, **wanted.get("Tags", {})},
        {**old_tags, **(before or {}).get("Tags", {})},
    )
    step = SetScaling(
        key=key,
        dimension=dimension,
        part=path,
        target=settings,
        tags=tags if due("Tags") or old_tags != view.tags else {},
        policies=tuple(put),
        links=tuple(_links({"Policies": put})),
        actions=tuple(
            action
            for name, action in actions(wanted).items()
            if due(f"ScheduledActions[{name}]") and not is_over(action, view.at)
        ),
        old_tags=tuple(sorted((tags_before.keys() - tags.keys()) & body.get("Tags", {}).keys())),
        old_policies=tuple(
            name for name in policies(body) if entry_of(key, "policy", name) in gone or name in retyped
        ),
        old_actions=tuple(name for name in actions(body) if entry_of(key, "action", name) in gone),
        old_links=tuple(
            link for link in _links(before or {}) if link in _links(body) and link not in _links(wanted)
        ),
    )
    if step == SetScaling(key=key, dimension=dimension, part=path):
        return Plan()
    found += [
        Difference(path=f"{path}.Policies[{name}]", actual=name)
        for name in step.old_policies
        if name not in retyped
    ]
    found += [Difference(path=f"{path}.ScheduledActions[{name}]", actual=name) for name in step.old_actions]
    return Plan(
        steps=(step,), changes=tuple(found) if live else (Difference(path=path, expected=_limits(wanted)),)
    )


def _padded(body: Json) -> Json:
    """With every policy and action under a path of its own, even where there is only one or none."""
    named = {f"Policies[{name}]": policy for name, policy in policies(body).items()}
    named |= {f"ScheduledActions[{name}]": action for name, action in actions(body).items()}
    return {field: value for field, value in body.items() if not isinstance(value, list)} | named


def _links(body: Json) -> list[AlarmLink]:
    return [
        AlarmLink(alarm=alarm, policy=name)
        for name, policy in policies(body).items()
        for alarm in policy.get("AlarmNames", ())
    ]


def _limits(body: Json) -> str:
    return f"{body['MinCapacity']} to {body['MaxCapacity']}"
