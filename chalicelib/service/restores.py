"""Notices a table that was restored from a backup, and keeps what it remembers from being acted on."""

from datetime import UTC, datetime

from chalicelib.core.changes.rollout import SERVICE, RolloutStatus
from chalicelib.domain.rollouts.closing import close
from chalicelib.domain.rollouts.finish import finish
from chalicelib.domain.state.running import Ending
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import Freeze
from chalicelib.service.context import Service
from chalicelib.service.freezing import announce

_BETWEEN_SWEEPS = 290
"""Seconds. A table whose heartbeat is younger has missed none."""


def before_sweeping(service: Service) -> None:
    """A stack that may change nothing has no need to notice."""
    if service.settings.allow_rollouts:
        restored = _restored_at(service, certain=True)
        service.heartbeat.beat(service.now(), restored)


def without_restored_rollouts(service: Service, state: State) -> State:
    """One that was open in the backup has long since ended, and must not be played again."""
    restored = (
        _restored_at(service) if state.declaration.manages and service.settings.allow_rollouts else None
    )
    ending = Ending(
        status=RolloutStatus.CANCELLED, error="It was open in the backup that the table was restored from."
    )
    for rollout in state.rollouts.open:
        if restored and rollout.requested_at < restored:
            at = service.now()
            state = finish(state, ending, at) if rollout.started_at else close(state, rollout, ending, at)
    return state


def _restored_at(service: Service, *, certain: bool = False) -> datetime | None:
    """When a restore was last noticed, which may be now."""
    heartbeat, now = service.heartbeat, service.now()
    beat = heartbeat.inside()
    if beat is None or not (certain or now.timestamp() - beat.at > _BETWEEN_SWEEPS):
        return beat.restored_at if beat else None
    newest = heartbeat.outside()
    # A sweep may have moved both on since the first read.
    if newest <= beat.at or newest <= (beat := heartbeat.inside() or beat).at:
        return beat.restored_at
    reason = (
        f"The table was restored to about {datetime.fromtimestamp(beat.at, UTC):%Y-%m-%d %H:%M} UTC, and knows of no "
        "later edit, promotion, rollback or bad version. Apply your files again, reject what was rolled back, and "
        "repeat promotions with --despite-freeze. Then check `sagekeeper unfreeze --all --dry-run`, and lift this."
    )
    freeze = Freeze(reason=reason, actor=SERVICE, since=now, everything=True)
    old, new = service.shared.change(
        lambda shared: (
            shared if shared.freeze and shared.freeze.reason == reason else shared.but(freeze=freeze)
        )
    )
    if new != old:
        announce(service, freeze, SERVICE, "sagekeeper unfreeze --all --dry-run")
    heartbeat.note(max(newest, int(now.timestamp())), now)
    return now
