"""One pass over one endpoint: observe, resolve, diff, plan, run the next steps, record."""

from datetime import timedelta

from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.domain import queueing
from chalicelib.domain.naming import resource_key
from chalicelib.domain.review import review
from chalicelib.domain.state import State, Waiting
from chalicelib.domain.summary import soaks_of
from chalicelib.domain.verdicts import SECOND_LOOK
from chalicelib.service import blast
from chalicelib.service.context import Service, log
from chalicelib.service.runner import Runner
from chalicelib.service.scaling import restore
from chalicelib.service.situations import situation

_ROUNDS = 4
_POLL = 60
_LONGEST_TIMER = 890

# Lambda's own guard against loops is off for the workers, so every chain of looks has an end.
# Past these limits the five-minute sweep takes over.
_QUICK_RETRIES = 4
_CLOSE_WATCH = timedelta(minutes=30)


def reconcile(service: Service, name: str, *, hinted: bool) -> tuple[State, float | None]:
    """Gives the saved state, and the seconds after which it wants another look."""
    before = service.states.load(name)
    state, delay = _pass(service, before, hinted)
    if before.active and before.active.automatic and not (state.active and state.active.automatic):
        blast.leave(service, state.name)
    if soaks_of(state) != soaks_of(before):
        service.hint(*service.states.claims.of(resource_key("upstream", name))[0], lane=Lane.URGENT)
    return state, delay


def _pass(service: Service, saved: State, hinted: bool) -> tuple[State, float | None]:
    state = saved
    for _ in range(_ROUNDS):
        if state.plan:
            runner = Runner(service, saved)
            delay = runner.run()
            saved, state = runner.saved, blast.warn_others(service, state, runner.state)
            if delay is not None:
                if hinted and state.run.sent and state.run.waiting_since:
                    # AWS or a bake is at work for minutes. Meanwhile the status keeps up with approvals.
                    state = _look(service, state)
                return service.states.save(saved, state), delay if _young(service, state) else None
        restore_in = None
        if state.detached and not state.active:
            state, restore_in = restore(service.aws, state)
        state, hinted = _look(service, state), False
        if not (saved.version or state.known):
            return saved, None
        saved = state = service.states.save(saved, state)
        if not state.plan:
            return state, min(filter(None, [restore_in, _next_look(service, state)]), default=None)
    return state, 1


def unreadable(state: State, error: AwsError) -> State:
    log.warning("The endpoint could not be read", error=str(error))
    return state.but(unknown=str(error), failed_looks=state.failed_looks + 1)


def _look(service: Service, state: State) -> State:
    try:
        now = situation(service, state, partial=state.declaration.manages)
    except AwsError as error:
        return unreadable(state, error)
    reviewed = review(now)
    blast.clear_own_suspects(service, reviewed, now.seen.gates)
    state = queueing.advance(now.with_state(reviewed.but(in_line=False)))
    starting = state.active and state.active.automatic and not reviewed.active
    if starting and not blast.admit(service, state, now.seen.gates):
        return reviewed.but(in_line=True)
    # A rollout that ended without a call to AWS may have changed what waits, and why.
    return review(now.with_state(state)) if state.fresh.rollouts != reviewed.fresh.rollouts else state


def _next_look(service: Service, state: State) -> float | None:
    if state.unknown:
        return 5 * 2**state.failed_looks if state.failed_looks <= _QUICK_RETRIES else None
    delays = [
        (since + SECOND_LOOK - service.now()).total_seconds() + 1 for since in state.absent_since.values()
    ]
    if state.wake_at and (left := (state.wake_at - service.now()).total_seconds()) < _LONGEST_TIMER:
        delays.append(max(left, 0) + 1)
    # One that waits for a place or for the end of a freeze is called when its time comes.
    called = state.in_line or state.waiting in (Waiting.FROZEN, Waiting.GRANT)
    if ((state.open_rollouts and not called) or state.busy_since or state.parts_busy_since) and _young(
        service, state
    ):
        delays.append(_POLL)
    return min(delays, default=None)


def _young(service: Service, state: State) -> bool:
    intent = state.run.intent
    starts = [r.started_at or r.requested_at for r in state.open_rollouts] + [
        state.busy_since,
        state.parts_busy_since,
        intent and intent.at,
    ]
    baking = state.plan and any(step.verifies for step in state.plan.steps[state.run.cursor :][:1])
    waiting_on_aws = (state.run.waiting_since is not None and not baking) or not state.plan
    return not waiting_on_aws or any(start and service.now() - start < _CLOSE_WATCH for start in starts)
