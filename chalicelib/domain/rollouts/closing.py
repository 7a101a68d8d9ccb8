"""Files a rollout that is over, and words what people are told of it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import Rollout, RolloutStatus, StepStatus
from chalicelib.core.documents.difference import short_name
from chalicelib.domain.desired.tracking import passed_over
from chalicelib.domain.rollouts.explaining import explained
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.running import Ending
from chalicelib.domain.state.state import State

_FEW_MODELS = 5


def close(
    state: State,
    rollout: Rollout,
    ending: Ending,
    at: datetime,
    *,
    announced: bool = False,
    notes: Sequence[str] = (),
) -> State:
    """Slack hears of it if it had started, or been announced."""
    left = (StepStatus.PENDING, StepStatus.RUNNING)
    steps = tuple(s.but(status=StepStatus.SKIPPED) if s.status in left else s for s in rollout.steps)
    rollout = rollout.but(status=ending.status, error=ending.error, finished_at=at, steps=steps)
    rollout = explained(state, rollout)
    block = next((block for block in state.spec.blocks if block.rollout == rollout.id), None)
    by = f" by rollout {rollout.superseded_by}" if rollout.superseded_by else ""
    by += ", but not in every part" if ending.status is RolloutStatus.SUCCEEDED and ending.error else ""
    # A passing fault has one alert, however often it is met.
    told_before = (
        rollout.attempt and block and (block.blame.passes or block.retry_at) and not ending.unverified
    )
    alerts = (rollout.started_at or announced) and not told_before
    entry = entry_for(rollout, Action.ROLLOUT_FINISHED, ending.status.replace("_", " ") + by, at).but(
        outcome=ending.status,
        log_group=rollout.log_group,
        details=(
            *filter(None, [ending.error, rollout.cause and rollout.cause.explained]),
            *models_in_words(state, rollout),
            *(one.summary for one in rollout.evidence if one.summary not in (ending.error or "")),
            *notes,
            *_afterwards(state, rollout, block),
        ),
        loud=(ending.unverified and bool(state.serving.good)) or _leaves_a_bad_build(state, rollout),
        next_command=f"sagekeeper status {state.name}" if alerts else None,
    )
    return state.having(
        state.rollouts.closing(rollout),
        state.spec.keeping_pins_for(rollout.id, None),
        state.history.filing(rollout).noting(entry),
    )


def entry_for(rollout: Rollout, action: Action, happened: str, at: datetime) -> Entry:
    return Entry(
        at=at,
        action=action,
        message=f"Rollout {rollout.id} ({rollout.trigger}) {happened}",
        actor=rollout.actor,
        reason=rollout.reason,
        rollout=rollout.id,
        revision=rollout.revision,
    )


def calling_for_help(state: State, happened: str, details: Iterable[str | None], at: datetime) -> State:
    """The running rollout cannot take a bad model off, and tells the whole channel."""
    running = state.running
    assert running is not None
    entry = entry_for(running.rollout, Action.NOTICE, happened, at).but(
        details=tuple(filter(None, details)), loud=True, next_command=f"sagekeeper status {state.name}"
    )
    return state.having(state.rollouts.run(running.having_called_for_help())).noting(entry)


def _leaves_a_bad_build(state: State, rollout: Rollout) -> bool:
    """Whether one serves on that this rollout found bad, or was to take off."""
    if rollout.status is RolloutStatus.SUPERSEDED or state.applied is None:
        return False
    marks = [
        bad
        for bad in state.standing.against(state.applied)
        if bad.rollout == rollout.id or rollout.scope.going_back
    ]
    drained = state.loaded_origins - {slot.origin for slot in state.answering}
    if rollout.scope.ramp and (running := state.running) and running.start:
        drained = set() if running.start.weights[rollout.scope.ramp.variant] else state.loaded_origins
    elif rollout.status is RolloutStatus.SUCCEEDED and rollout.scope.content:
        marks = [bad for bad in marks if bad.rollout == rollout.id]
    return any(bad.origin not in drained for bad in marks)


def models_in_words(state: State, rollout: Rollout) -> list[str]:
    """All of a few models, and of many those that changed."""
    before = next((good.models for good in state.serving.good if good.id == rollout.from_revision), {})
    few = len(rollout.models) <= _FEW_MODELS
    return [f"{key}: {model}" for key, model in rollout.models.items() if few or before.get(key) != model]


def _afterwards(state: State, rollout: Rollout, block: Block | None) -> Iterator[str]:
    went_back = rollout.status is RolloutStatus.ROLLED_BACK and not rollout.scope.ramp
    if went_back and state.applied and not state.standing.against(state.applied):
        yield f"Serving again, so no rollback is needed: {', '.join(state.applied.summary.values())}"
    if rollout.status is RolloutStatus.CANCELLED:
        dropped = (arn for arn in state.spec.cancelled if short_name(arn) in rollout.models.values())
        yield from (passed_over(state, arn) for arn in dropped)
    if block and block.retry_at and block.scope.going_back:
        yield f"Going back is tried again at {block.retry_at:%Y-%m-%d %H:%M} UTC, and so on until it succeeds."
    elif block and block.retry_at:
        yield (
            f"It is tried again by itself at {block.retry_at:%Y-%m-%d %H:%M} UTC, and up to three times in all, "
            "over about four hours. If every try fails it stays blocked, with no further alert."
        )
    elif block and block.cause is Cause.REFUSED and not rollout.packages:
        yield "It is tried again by itself once the reason has gone."
