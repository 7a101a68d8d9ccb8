"""Takes in one observation: what serves, what should, what is wrong, and whether a rollout is due."""

from chalicelib.domain import good_revisions, holding, verdicts
from chalicelib.domain.blocks import Cause
from chalicelib.domain.dials import unequal_shares, weights
from chalicelib.domain.drift import diff
from chalicelib.domain.due import enqueue_retreat, enqueue_what_is_due, gated
from chalicelib.domain.intake import take_in
from chalicelib.domain.marks import gate_marks
from chalicelib.domain.packages import short_name
from chalicelib.domain.planning.planner import plan
from chalicelib.domain.resolve import newest_approved, resolve
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.domain.verdicts import Notice


def review(now: Situation) -> State:
    now = now.with_state(take_in(now))
    now = now.with_state(enqueue_retreat(now))
    if now.seen.unread:
        # Such a look is enough to go back by, and for nothing else.
        return now.state
    now = now.with_state(_without_answered_refusals(now))
    resolution = resolve(now.state, now.seen)
    now = now.with_state(_adopt_if_in_place(now, resolution.target))
    now = now.with_state(verdicts.judge(now, diff(now, _should_serve(now.state, resolution.target))))
    now = now.with_state(_without_spent_blocks(_without_spent_errors(now.state)))
    resolution = resolve(now.state, now.seen)
    now = now.with_state(holding.timed(now.state, now.seen.at))
    state, notices = enqueue_what_is_due(now, resolution)
    state, resolution = gated(now, state, resolution)
    state = holding.hold(now.with_state(state), resolution)
    state = verdicts.announce(state, [*notices, *_approvals_behind_pins(now)], now.seen.at)
    ends = [resolution.ready_at, state.muted_until, now.freeze.until if now.freeze else None]
    return state.but(
        desired=resolution.desired and resolution.desired.id,
        waiting=resolution.waiting,
        waiting_reason=resolution.reason,
        wake_at=min(filter(None, ends), default=None),
        marks=state.marks | gate_marks(state.declaration, resolution.waiting, now.seen),
    )


def _should_serve(state: State, target: Revision | None) -> Revision | None:
    """A managed endpoint is judged by what was last applied, since what is newer is a rollout's business."""
    if not state.declaration.manages:
        return target
    if state.declaration.config_led and target and state.applied:
        return state.applied.holding([target.endpoint_content()])
    return state.applied


def _adopt_if_in_place(now: Situation, target: Revision | None) -> State:
    """A new revision that leaves nothing to change needs no rollout."""
    state, applied = now.state, now.state.applied
    if target is None or state.active or not now.steady:
        return state
    behind_its_owner = state.declaration.config_led and applied and applied.fleet_id != target.fleet_id
    if applied and behind_its_owner:
        target = target.holding([applied.endpoint_content()])
    if target != applied and plan(now, target, Ask()).empty:
        same = applied and not (
            now.strayed(applied) or unequal_shares(weights(applied.config), weights(target.config))
        )
        state = (good_revisions.restated if same else good_revisions.settled_on)(state, target, now.seen.at)
    if not state.declaration.manages:
        return state.but(managed=())
    in_place = state.applied.entries & target.entries if state.applied else set()
    return state.but(managed=tuple(sorted({*state.managed, *in_place})))


def _without_answered_refusals(now: Situation) -> State:
    """What was refused was never tried, so it is free again once the reason has gone."""
    state = now.state
    freed = state.but(blocks=tuple(block for block in state.blocks if block.cause is not Cause.REFUSED))
    if freed == state or state.active:
        return state
    target = resolve(freed, now.seen).target
    return state if target and plan(now.with_state(freed), target, Ask()).refusal else freed


def _without_spent_errors(state: State) -> State:
    if state.active or state.unknown:
        return state
    errors = {
        part: why
        for part, why in state.part_errors.items()
        if any(f.path.startswith(part) for f in state.findings)
    }
    return state.but(part_errors=errors)


def _without_spent_blocks(state: State) -> State:
    """A failed heal blocks what is meant to be serving. Once that is in order again, the block is over."""
    applied = state.applied
    if applied is None or state.findings or state.absent_since or state.active:
        return state
    return state.but(blocks=tuple(b for b in state.blocks if b.cause.judged or not b.covers(applied)))


def _approvals_behind_pins(now: Situation) -> list[Notice]:
    notices = []
    for key, pin in now.state.pins.models.items():
        newest = newest_approved(now.state, key, now.seen)
        if newest and newest.number > pin.newest_version:
            notices.append(
                Notice(
                    key=f"pinned {newest.arn}",
                    message=f"{short_name(newest.arn)} is approved, but waits because {key} is pinned",
                    next_command=f"sagekeeper resume {now.state.name}",
                )
            )
    return notices
