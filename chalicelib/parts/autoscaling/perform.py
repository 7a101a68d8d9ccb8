"""Steps on autoscaling."""

from chalicelib.aws.clients import Aws
from chalicelib.core.changes.outcome import SETTLE, Done, Failed, Later, Outcome
from chalicelib.parts.autoscaling.alarm_links import links_to
from chalicelib.parts.autoscaling.read import identity, policy_arns, targets
from chalicelib.parts.autoscaling.restore import apply, is_set, not_ready, restore
from chalicelib.parts.autoscaling.spec import Detached, Target, by_path, merged, policies
from chalicelib.parts.autoscaling.steps import DetachScaling, RemoveScaling, RestoreScaling, SetScaling
from chalicelib.parts.driver import Attempt


def detach(step: DetachScaling, attempt: Attempt[Detached]) -> Outcome:
    aws, endpoint = attempt.aws, attempt.endpoint
    if waiting := not_ready(aws, endpoint, step.keys):
        # Scaling stays on for as long as it can.
        return Later(30, waiting)
    live = targets(aws.autoscaling, endpoint, step.keys, aws.clock.now(), lambda _: True)
    saved = dict(attempt.memory.detached)
    for key, target in live.items():
        # What is read of a target that we have just deregistered is stale, and must not replace its copy.
        if key not in saved or saved[key].created != target.created:
            whole = _with_links(aws, endpoint, key, target)
            saved[key] = merged(saved[key], whole) if key in saved else whole
    # Deregistering deletes the policies and the scheduled actions, so the copy is committed first.
    attempt.remember(attempt.memory.but(detached=saved))
    attempt.commit()
    for key, target in live.items():
        _deregister(aws, endpoint, key, target.dimension)
    return Done()


def reattach(step: RestoreScaling, attempt: Attempt[Detached]) -> Outcome:
    if not attempt.failing:
        attempt.remember(attempt.memory.without(step.dropping))
    return put_back(attempt)


def put_back(attempt: Attempt[Detached]) -> Outcome:
    later = restore(attempt)
    return Failed(str(attempt.memory.restore_error)) if attempt.memory.stuck else later or Done(SETTLE)


def put(step: SetScaling, attempt: Attempt[Detached]) -> Outcome:
    aws, endpoint = attempt.aws, attempt.endpoint
    if step.key in attempt.memory.detached:
        return Failed("Its saved autoscaling has to be restored first.")
    if is_set(aws, endpoint, step):
        # Registering may itself have made the endpoint busy, and the rest need not wait for that.
        step = step.but(target={})
    elif waiting := not_ready(aws, endpoint, [step.key]):
        return Later(30, waiting)
    attempt.sending(by_path(step.key, {"Policies": step.policies, "ScheduledActions": step.actions}))
    missing = apply(aws, endpoint, step)
    return Failed(f"There is no alarm named {', '.join(missing)}.") if missing else Done(SETTLE)


def remove(step: RemoveScaling, attempt: Attempt[Detached]) -> Outcome:
    _deregister(attempt.aws, attempt.endpoint, step.key, step.dimension)
    attempt.remember(attempt.memory.without([step.key]))
    return Done(SETTLE)


def _with_links(aws: Aws, endpoint: str, key: str, target: Target) -> Target:
    """AWS takes a step policy's action off the user's alarms along with the policy, and never puts it back."""
    steps = [name for name, policy in policies(target.body).items() if policy["PolicyType"] == "StepScaling"]
    named = identity(endpoint, key, target.dimension)
    arns = policy_arns(aws.autoscaling, named) if steps else {}
    links = (link for name in steps if name in arns for link in links_to(aws.cloudwatch, name, arns[name]))
    return target.but(links=tuple(links))


def _deregister(aws: Aws, endpoint: str, key: str, dimension: str) -> None:
    aws.autoscaling.erase("DeregisterScalableTarget", **identity(endpoint, key, dimension))
