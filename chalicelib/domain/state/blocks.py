"""Attempts that failed, and are not repeated until their cause has gone, or an edit may be the fix."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Rollout, Scope, Trigger
from chalicelib.core.values import Value, sentences
from chalicelib.domain.declaration.revision import Revision, content_id


class Cause(StrEnum):
    FAILED = "failed"
    REFUSED = "refused"
    """Never sent to AWS. Lifted when the declaration changes, or the reason goes away."""
    ROLLED_BACK = "rolled_back"
    UNVERIFIED = "unverified"
    """These two are for a config or settings that came with a bad build, or a check that could not be made."""
    CANCELLED = "cancelled"


_VERBS = {
    Cause.ROLLED_BACK: "rolled it back",
    Cause.CANCELLED: "was cancelled",
    Cause.REFUSED: "could not start, and is tried again once the reason has gone",
}


class Block(Value):
    """Covers the revisions that have all that it names."""

    models: tuple[str, ...] = ()
    config: str | None = None
    settings: str | None = Field(default=None, alias="dials")
    came_with: tuple[str, str] | None = None
    """The settings before and with the failed change. Weights and counts of the same edit wait too."""
    doubts: tuple[str, ...] = ()
    """The packages that are themselves to blame, which other endpoints should be wary of."""
    cause: Cause
    trigger: Trigger
    rollout: str
    reason: str
    blame: Blame = Blame.UNKNOWN
    scope: Scope = Scope()
    attempt: int = 0
    retry_at: datetime | None = None
    """When it ends by itself, if its cause is one that passes."""

    @property
    def only_settings(self) -> bool:
        return not self.models and self.config is None

    def covers(self, revision: Revision) -> bool:
        return (
            set(self.models) <= revision.model_ids
            and self.config in (None, revision.config_id)
            and self.settings in (None, revision.settings_id)
        )

    def __str__(self) -> str:
        verb = _VERBS.get(self.cause, "failed")
        again = f"It is tried again at {self.retry_at:%Y-%m-%d %H:%M} UTC." if self.retry_at else None
        return str(
            sentences(f"rollout {self.rollout} {verb}" + (f": {self.reason}" if self.reason else ""), again)
        )


def after_failure(
    rollout: Rollout,
    target: Revision,
    before: Revision | None,
    cause: Cause,
    blame: Blame,
    *,
    swapped: bool,
    hosts: Sequence[str] = (),
) -> Block:
    """`hosts` are those that failed, if that is known."""
    block = Block(
        cause=cause,
        trigger=rollout.trigger,
        rollout=rollout.id,
        reason=rollout.error or "",
        blame=blame,
        scope=rollout.scope,
        attempt=rollout.attempt,
    )
    if before and before.combination_id == target.combination_id and not swapped:
        return block.but(settings=target.settings_id)
    ids = {content_id(build) for build in target.builds.values()}
    theirs = {content_id(slot.build) for host in hosts for slot in target.slots_on(host) if slot.build}
    if before and before.config_id == target.config_id:
        # Only the new builds that failed are to blame, so the others stay free to move on.
        ids = theirs - before.model_ids or ids - before.model_ids or ids
    return block.but(
        models=tuple(sorted(ids)),
        config=target.config_id,
        # With nothing serving yet, asking for fewer instances is a real answer to a quota.
        settings=target.settings_id if blame is Blame.QUOTA and before is None else None,
        came_with=(before.settings_id, target.settings_id) if before else None,
    )
