"""One look at an endpoint, from what was seen to what is due."""

from typing import NamedTuple

from chalicelib.core.documents.difference import short_name
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import Resolution, newest_approved, resolve
from chalicelib.domain.drift import tracker
from chalicelib.domain.drift.diff import diff
from chalicelib.domain.drift.tracker import Notice
from chalicelib.domain.provenance.periods import with_period
from chalicelib.domain.review import lifting, settling
from chalicelib.domain.review.fingerprints import gate_fingerprints
from chalicelib.domain.review.promotion import upstream_notices, with_promotion_noted
from chalicelib.domain.review.record import record_facts
from chalicelib.domain.rollouts import soaking, triggers
from chalicelib.domain.rollouts.held import hold
from chalicelib.domain.rollouts.interrupts import stop_if_rejected
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.pins import Pins
from chalicelib.domain.state.state import State

_MOST_WAITS_TOLD = 5


class Review(NamedTuple):
    situation: Situation
    resolution: Resolution

    @property
    def state(self) -> State:
        return self.situation.state


def review(situation: Situation) -> Review:
    situation = situation.then(record_facts).then(with_period).then(lifting.without_run_out_blocks)
    state, calls = triggers.queue_way_back(situation)
    situation = situation.with_state(state)
    if situation.seen.unread:
        # Such a look is enough to go back by, and for nothing else.
        return Review(situation, Resolution())
    situation = situation.then(lifting.without_ended_blocks)
    resolution = resolve(situation.state, situation.seen)
    situation = situation.then(lambda one: settling.take_as_applied(one, resolution.target))
    situation = situation.then(stop_if_rejected)
    findings = diff(situation, _should_serve(situation.state, resolution.target))
    situation = situation.then(lambda one: tracker.judge(one, findings)).then(soaking.with_soaks_timed)
    situation = situation.then(with_promotion_noted)
    due = triggers.queue_what_is_due(situation, resolution)
    state = hold(situation.with_state(due.state), resolution)
    # A bad or rejected version has had its alert.
    stopped = (
        one for one in resolution.stopped if not (one.bad or situation.seen.withdrawn(one.slot.package))
    )
    waiting = [
        triggers.waits(state, why) for why in dict.fromkeys(one.with_way_out(state.name) for one in stopped)
    ]
    notices = [*calls, *due.notices, *waiting[:_MOST_WAITS_TOLD], *_approvals_behind_pins(situation)]
    state = tracker.announce(state, [*notices, *upstream_notices(situation)], situation.seen.at)
    return Review(situation.with_state(_concluded(situation.with_state(state), resolution, due)), resolution)


def _should_serve(state: State, target: Revision | None) -> Revision | None:
    """A managed endpoint is judged by what was last applied, since what is newer is a rollout's business."""
    if not state.declaration.manages:
        return target
    if state.declaration.config_led and target and state.applied:
        return state.applied.with_contents([target.endpoint_content()])
    return state.applied


def _concluded(situation: Situation, resolution: Resolution, due: triggers.Due) -> State:
    state, seen, wait = (
        lifting.without_spent_blocks(situation.state),
        situation.seen,
        due.wait or resolution.wait,
    )
    ends = [one.until for one in (resolution.wait, situation.wait_for(frozenset())) if one]
    ends += [state.controls.muted_until, *(block.retry_at for block in state.spec.blocks)]
    # What waited behind a block that has just ended is for the next look to say.
    ends += [seen.at] if state.spec != situation.state.spec else []
    look = state.last_look.concluding(
        desired=resolution.desired.id if resolution.desired else None,
        wait=wait,
        blocked=resolution.blocked,
        at_the_door=any(not one.bad for one in resolution.stopped),
        due=due.changes,
        wake_at=min(filter(None, ends), default=None),
        gates=gate_fingerprints(state.declaration, wait, seen),
    )
    return state.having(look)


def _approvals_behind_pins(situation: Situation) -> list[Notice]:
    state, notices = situation.state, []
    for key, pin in state.spec.pins.models.items():
        newest = newest_approved(state, key, situation.seen)
        if newest and newest.number > pin.newest_version:
            message = f"{short_name(newest.arn)} is approved, but waits because {key} is pinned"
            notices.append(
                Notice(
                    key=f"pinned {newest.arn}",
                    message=message,
                    next_command=f"sagekeeper resume {state.name}" + _only(key, state.spec.pins),
                )
            )
    return notices


def _only(key: str, pins: Pins) -> str:
    """Other pins may be all that keeps traffic from a model that has lost a ramp."""
    return f" --model {key}" if pins.without([key], weights=False).summary else ""
