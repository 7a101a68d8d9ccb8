"""Sets autoscaling, and puts back what was detached. All of it can be repeated."""

from collections.abc import Iterable

from chalicelib.aws import components, sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.outcome import SETTLE, Later
from chalicelib.core.resources.endpoint import Endpoint, EndpointStatus
from chalicelib.core.resources.kinds import COMPONENT
from chalicelib.core.resources.traffic import Capacity
from chalicelib.parts.autoscaling.alarm_links import add_link, remove_link
from chalicelib.parts.autoscaling.read import identity, policy_arns, targets
from chalicelib.parts.autoscaling.spec import (
    BOUNDS,
    INSTANCES,
    SUSPENSIONS,
    Detached,
    Raised,
    Target,
    actions,
    by_path,
    in_words,
    policies,
    split,
)
from chalicelib.parts.autoscaling.steps import SetScaling
from chalicelib.parts.autoscaling.timetable import bounds_by, is_over, resumed
from chalicelib.parts.driver import Attempt
from chalicelib.platform import log

_WAITING = "Waiting until the autoscaling can be restored"
_BUSY_POLL = 30
_QUIET_FAULTS = 5
_QUICK_RETRIES = 10


class _NotNow(Exception):
    pass


def restore(attempt: Attempt[Detached]) -> Later | None:
    """Puts back all that it can, and says when to try the rest."""
    errors, waiting = [], None
    for key in {**attempt.memory.detached, **attempt.memory.raised}:
        try:
            if saved := attempt.memory.detached.get(key):
                if remark := _restore(attempt.aws, attempt.endpoint, key, saved):
                    attempt.tell(remark)
                attempt.sending(by_path(key, saved.body))
                attempt.remember(attempt.memory.without([key]))
            if raised := attempt.memory.raised.get(key):
                _lower(attempt.aws, attempt.endpoint, key, raised)
                attempt.remember(attempt.memory.lowered(key))
        except _NotNow:
            waiting = Later(_BUSY_POLL, _WAITING)
        except AwsError as error:
            log.warning("Autoscaling could not be restored", target=key, error=str(error))
            errors.append(error)
    memory = attempt.memory
    if not errors:
        attempt.remember(
            memory.but(restore_error=memory.restore_error if waiting else None, restore_faults=0)
        )
        return waiting
    faults = memory.restore_faults + 1
    passing = all(error.passing or error.meaning in (Meaning.MISSING, Meaning.BUSY) for error in errors)
    why = memory.restore_error if passing and faults <= _QUIET_FAULTS else str(errors[0])
    attempt.remember(memory.but(restore_error=why, restore_faults=faults))
    return Later(min(SETTLE * 2 ** (faults - 1), 120), _WAITING) if faults <= _QUICK_RETRIES else None


def not_ready(aws: Aws, endpoint: str, keys: Iterable[str]) -> str | None:
    """What is busy, if anything is: AWS registers a target only on what is in service."""
    found = sagemaker.endpoint(aws.sagemaker, endpoint)
    if found and found.busy:
        return f"The endpoint is {found.status}"
    parts = (
        components.component(aws.sagemaker, name) for kind, name in map(split, keys) if kind == COMPONENT
    )
    return next((f"The component {part.name} is {part.status}" for part in parts if part and part.busy), None)


def is_set(aws: Aws, endpoint: str, step: SetScaling) -> bool:
    """Whether the target itself is already as the step wants it."""
    live = _read(aws, endpoint, step.key, whole=False)
    if live is None:
        return False
    flags = {flag: flag in live.body.get("SuspendedState", {}) for flag in SUSPENSIONS}
    return all(
        (live.body | {"SuspendedState": flags})[field] == value for field, value in step.target.items()
    )


def apply(aws: Aws, endpoint: str, step: SetScaling) -> list[str]:
    """Gives the names of the alarms that it could not find."""
    client, target = aws.autoscaling, identity(endpoint, step.key, step.dimension)
    if step.target:
        client.write("RegisterScalableTarget", **target, **step.target)
        aws.clock.sleep(SETTLE)
    for name in step.old_policies:
        client.erase("DeleteScalingPolicy", **target, PolicyName=name)
    for name in step.old_actions:
        client.erase("DeleteScheduledAction", **target, ScheduledActionName=name)
    arns = policy_arns(client, target) if step.links or step.old_links else {}
    for policy in step.policies:
        request = {field: value for field, value in policy.items() if field != "AlarmNames"}
        arns[policy["PolicyName"]] = client.write("PutScalingPolicy", **target, **request)["PolicyARN"]
    for action in step.actions:
        client.write("PutScheduledAction", **target, **action)
    for link in step.old_links:
        if link.policy in arns:
            remove_link(aws.cloudwatch, link, arns[link.policy])
    missing = [link.alarm for link in step.links if not add_link(aws.cloudwatch, link, arns[link.policy])]
    if (step.tags or step.old_tags) and (live := _read(aws, endpoint, step.key, whole=False)):
        if step.old_tags:
            client.write("UntagResource", ResourceARN=live.arn, TagKeys=list(step.old_tags))
        if step.tags:
            client.write("TagResource", ResourceARN=live.arn, Tags=step.tags)
    return missing


def _restore(aws: Aws, name: str, key: str, saved: Target) -> str | None:
    """Gives a remark for the history, if not everything had a place to go back to."""
    endpoint = sagemaker.endpoint(aws.sagemaker, name)
    if endpoint is None or endpoint.status == EndpointStatus.FAILED:
        raise AwsError(
            Meaning.REFUSED,
            "RegisterScalableTarget",
            f"The endpoint {'has failed' if endpoint else 'is gone'}.",
        )
    live, now = _read(aws, name, key, whole=True), aws.clock.now()
    if live and live.created == saved.created:
        # Either it was never deregistered, or this read is stale. Putting everything again is right for both.
        live = None
    if live is None and not_ready(aws, name, [key]):
        raise _NotNow
    if not _still_there(aws, endpoint, key, saved):
        return f"The autoscaling of {in_words(key)} was not restored, since that no longer exists"
    # What is there already is our own earlier try, or its owner's newer word.
    there, bounds = live.body if live else {}, bounds_by(saved, now)
    flags = {flag: flag in saved.body.get("SuspendedState", {}) for flag in SUSPENSIONS}
    lacking = [resumed(saved, known, now) for known in actions(saved.body) if known not in actions(there)]
    step = SetScaling(
        key=key,
        dimension=saved.dimension,
        target={} if live else bounds | {"SuspendedState": flags},
        tags={
            tag: value
            for tag, value in saved.body.get("Tags", {}).items()
            if tag not in there.get("Tags", {})
        },
        policies=tuple(
            policy for known, policy in policies(saved.body).items() if known not in policies(there)
        ),
        actions=tuple(action for action in lacking if not is_over(action, now)),
        links=saved.links,
    )
    missing = apply(aws, name, step)
    # An action may have fallen due since the target was registered.
    final = SetScaling(key=key, dimension=saved.dimension, target=bounds_by(saved, aws.clock.now()))
    ours = live is None or all(there[bound] == saved.body[bound] for bound in BOUNDS)
    if actions(saved.body) and ours and not is_set(aws, name, final):
        if not_ready(aws, name, [key]):
            raise _NotNow
        apply(aws, name, final)
    return f"The alarm {', '.join(missing)} no longer exists, so it was not linked again" if missing else None


def _lower(aws: Aws, name: str, key: str, raised: Raised) -> None:
    """A minimum that somebody else has set meanwhile stays."""
    live, endpoint = _read(aws, name, key, whole=False), sagemaker.endpoint(aws.sagemaker, name)
    if not (live and endpoint and raised.is_ours(live) and _still_there(aws, endpoint, key, raised.saved)):
        return
    if endpoint.busy:
        raise _NotNow
    minimum = min(bounds_by(raised.saved, aws.clock.now())["MinCapacity"], live.body["MaxCapacity"])
    apply(aws, name, SetScaling(key=key, dimension=live.dimension, target={"MinCapacity": minimum}))


def _still_there(aws: Aws, endpoint: Endpoint, key: str, saved: Target) -> bool:
    kind, name = split(key)
    if kind == COMPONENT:
        return components.component(aws.sagemaker, name) is not None
    variant = next((variant for variant in endpoint.variants if variant.name == name), None)
    return variant is not None and (Capacity.INSTANCES in variant.capacities) == (
        saved.dimension == INSTANCES
    )


def _read(aws: Aws, endpoint: str, key: str, whole: bool) -> Target | None:
    return targets(aws.autoscaling, endpoint, [key], aws.clock.now(), lambda _: whole).get(key)
