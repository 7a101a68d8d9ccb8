"""An endpoint's rollouts: the one that is held, those that are queued, and the one that runs."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from chalicelib.core.changes.rollout import Rollout, RolloutStatus, Trigger
from chalicelib.core.values import Slice
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.state.running import Running


class Rollouts(Slice):
    count: int = Field(default=0, alias="rollout_count")
    held: Rollout | None = None
    queue: tuple[Rollout, ...] = ()
    in_line: bool = False
    """Whether the first in the queue waits for a place among the automatic rollouts."""
    rollback_to: Revision | None = None
    """The target of a person's rollback, which is fixed when it is accepted."""
    let_through: Revision | None = None
    """The target of a request that passes a freeze. It too is fixed, so that nothing which waits goes along."""
    running: Running | None = None
    finished: Rollout | None = None

    @property
    def next_id(self) -> str:
        return str(self.count + 1)

    @property
    def open(self) -> list[Rollout]:
        return [*([self.running.rollout] if self.running else []), *self.queue]

    @property
    def ramp(self) -> Rollout | None:
        return next((rollout for rollout in self.open if rollout.scope.ramp), None)

    @property
    def unfinished(self) -> list[Rollout]:
        return [*self.open, *filter(None, [self.held])]

    @property
    def newest_queued(self) -> Rollout | None:
        return max(self.queue, key=lambda rollout: int(rollout.id), default=None)

    def requested_after(self, rollout: Rollout) -> list[Rollout]:
        """Their pins build on its own."""
        return [one for one in self.queue if one.trigger.asked_for and int(one.id) > int(rollout.id)]

    def queueing(self, rollout: Rollout) -> Self:
        first = rollout.scope.going_back or rollout.despite_freeze
        queue = (rollout, *self.queue) if first else (*self.queue, rollout)
        return self._with(queue=queue, count=max(self.count, int(rollout.id)))

    def returning(self, rollout: Rollout) -> Self:
        """A rollout that had started waits again, behind nothing but a rollback."""
        waiting = rollout.but(status=RolloutStatus.QUEUED, started_at=None, steps=())
        queue = sorted((waiting, *self.queue), key=lambda one: not one.scope.going_back)
        return self._with(queue=tuple(queue), running=None)

    def fixing_target(self, target: Revision, passed_over: tuple[str, ...] = ()) -> Self:
        """For the rollback that has just been queued."""
        first = self.queue[0].but(revision=target.id, models=target.summary, notes=passed_over)
        return self._with(queue=(first, *self.queue[1:]), rollback_to=target)

    def letting_through(self, target: Revision, start: str | None) -> Self:
        """For the request that has just been queued, which is good only while revision `start` serves."""
        return self._with(queue=(self.queue[0].but(from_revision=start), *self.queue[1:]), let_through=target)

    def limiting(self, rollout: Rollout, confirmed: Iterable[str]) -> Self:
        limited = rollout.but(confirmed=tuple(confirmed))
        return self._with(queue=tuple(limited if one.id == rollout.id else one for one in self.queue))

    def excusing_running(self) -> Self:
        assert self.running is not None
        excused = self.running.rollout.but(despite_freeze=True)
        return self._with(running=self.running.model_copy(update={"rollout": excused}))

    def holding(self, rollout: Rollout) -> Self:
        return self._with(held=rollout, count=max(self.count, int(rollout.id)))

    def waiting_for_a_place(self, waiting: bool) -> Self:
        return self._with(in_line=waiting)

    def run(self, running: Running) -> Self:
        return self._with(running=running)

    def without(self, rollout: Rollout) -> Self:
        queue = tuple(one for one in self.queue if one.id != rollout.id)
        return self._with(
            held=None if self.held and self.held.id == rollout.id else self.held,
            queue=queue,
            in_line=self.in_line and queue[:1] == self.queue[:1],
            rollback_to=self.rollback_to if any(one.trigger is Trigger.ROLLBACK for one in queue) else None,
            let_through=self.let_through if any(one.despite_freeze for one in queue) else None,
            running=None if self.running and self.running.rollout.id == rollout.id else self.running,
        )

    def closing(self, rollout: Rollout) -> Self:
        newest = max(filter(None, [self.finished, rollout]), key=lambda one: int(one.id))
        return self.without(rollout)._with(finished=newest)
