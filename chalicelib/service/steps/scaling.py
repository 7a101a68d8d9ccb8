"""Steps on autoscaling."""

from chalicelib.aws import alarms, autoscaling
from chalicelib.domain.part_steps import DetachScaling, RemoveScaling, RestoreScaling, SetScaling
from chalicelib.domain.parts.scaling import Target, by_path, merged, policies
from chalicelib.service import scaling
from chalicelib.service.context import Aws
from chalicelib.service.steps.outcomes import Done, Failed, Later, Outcome, Progress, perform


@perform.register
def _(step: DetachScaling, progress: Progress) -> Outcome:
    aws, state = progress.aws, progress.state
    if waiting := scaling.not_ready(aws, state.name, step.keys):
        # Scaling stays on for as long as it can.
        return Later(30, waiting)
    live = autoscaling.targets(aws.autoscaling, state.name, step.keys, aws.clock.now(), lambda _: True)
    saved = dict(state.detached)
    for key, target in live.items():
        # What is read of a target that we have just deregistered is stale, and must not replace its copy.
        if key not in saved or saved[key].created != target.created:
            whole = _with_links(aws, state.name, key, target)
            saved[key] = merged(saved[key], whole) if key in saved else whole
    # Deregistering deletes the policies and the scheduled actions, so the copy is committed first.
    progress.commit(state.but(detached=saved, run=state.run.but(sent=True)))
    for key, target in live.items():
        _deregister(aws, state.name, key, target.dimension)
    return Done()


@perform.register
def _(step: RestoreScaling, progress: Progress) -> Outcome:
    state = progress.state
    if state.run.ending is None:
        progress.state = state.but(
            detached={k: saved for k, saved in state.detached.items() if k not in step.dropping}
        )
    progress.state, delay = scaling.restore(progress.aws, progress.state)
    if progress.state.detached and progress.state.restore_error:
        return Failed(progress.state.restore_error)
    return Done() if delay is None else Later(delay, "Waiting until the autoscaling can be restored")


@perform.register
def _(step: SetScaling, progress: Progress) -> Outcome:
    aws, name = progress.aws, progress.state.name
    if step.key in progress.state.detached:
        return Failed("Its saved autoscaling has to be restored first.")
    if scaling.is_set(aws, name, step):
        # Registering may itself have made the endpoint busy, and the rest need not wait for that.
        step = step.but(target={})
    elif waiting := scaling.not_ready(aws, name, [step.key]):
        return Later(30, waiting)
    sent = by_path(step.key, {"Policies": step.policies, "ScheduledActions": step.actions})
    progress.state = progress.state.but(described=progress.state.described.after_sending(sent))
    missing = scaling.apply(aws, name, step)
    return Failed(f"There is no alarm named {', '.join(missing)}.") if missing else Done(scaling.SETTLE)


@perform.register
def _(step: RemoveScaling, progress: Progress) -> Outcome:
    state = progress.state
    _deregister(progress.aws, state.name, step.key, step.dimension)
    progress.state = state.but(
        detached={key: saved for key, saved in state.detached.items() if key != step.key}
    )
    return Done(scaling.SETTLE)


def _with_links(aws: Aws, endpoint: str, key: str, target: Target) -> Target:
    """AWS takes a step policy's action off the user's alarms along with the policy, and never puts it back."""
    steps = [name for name, policy in policies(target.body).items() if policy["PolicyType"] == "StepScaling"]
    identity = autoscaling.identity(endpoint, key, target.dimension)
    arns = autoscaling.policy_arns(aws.autoscaling, identity) if steps else {}
    links = (
        link for name in steps if name in arns for link in alarms.links_to(aws.cloudwatch, name, arns[name])
    )
    return target.but(links=tuple(links))


def _deregister(aws: Aws, endpoint: str, key: str, dimension: str) -> None:
    aws.autoscaling.erase("DeregisterScalableTarget", **autoscaling.identity(endpoint, key, dimension))
