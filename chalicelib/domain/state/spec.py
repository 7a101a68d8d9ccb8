"""What people want of an endpoint, and what stands in the way of that."""

from collections.abc import Callable, Container, Iterable, Sequence
from datetime import datetime
from typing import Self

from chalicelib.core.changes.rollout import Origin
from chalicelib.core.values import Slice
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.state.blocks import Block
from chalicelib.domain.state.pins import Pins
from chalicelib.gates.facts import Freeze, Soak

_KEPT_BLOCKS = 100
_KEPT_PACKAGES = 200


class Spec(Slice):
    declared: Declaration | None = None
    pins: Pins = Pins()
    earlier_pins: dict[str, Pins] = {}
    """The pins as they were before each open request, by its rollout's id, in case it is cancelled."""
    blocks: tuple[Block, ...] = ()
    to_retry: Block | None = None
    """A block that has run out, until the rollout that tries again is queued."""
    cancelled: tuple[str, ...] = ()
    """Package versions that tracking passes over."""
    cause: Origin | None = None
    """A person's change that the next rollout which follows from it is credited to."""
    retired_by: str | None = None
    """Until somebody brings it back, no declaration creates the endpoint again."""

    def declaring(self, new: Declaration) -> Self:
        old = self.declared
        if old is None:
            return self._with(declared=new, pins=Pins(), earlier_pins={}, retired_by=None)
        earlier = {number: pins.surviving(old, new) for number, pins in self.earlier_pins.items()}
        return self._with(declared=new, pins=self.pins.surviving(old, new), earlier_pins=earlier)

    def forgotten(self, retired_by: str | None = None) -> Self:
        return self._with(declared=None, pins=Pins(), cause=None, to_retry=None, retired_by=retired_by)

    def with_cause(self, cause: Origin | None) -> Self:
        return self._with(cause=cause)

    def acted_on(self) -> Self:
        """Whatever was due has been queued, or nothing was."""
        return self._with(cause=None, to_retry=None)

    def with_pins(self, pins: Pins) -> Self:
        return self._with(pins=pins)

    def keeping_pins_for(self, rollout: str, pins: Pins | None) -> Self:
        others = {number: kept for number, kept in self.earlier_pins.items() if number != rollout}
        return self._with(earlier_pins=others if pins is None else others | {rollout: pins})

    def as_before(self, rollout: str) -> Self:
        """Without the pins and the blocks that came with a request."""
        spec = self.lifting(lambda block: block.rollout == rollout)
        return spec.with_pins(spec.earlier_pins.get(rollout, spec.pins))

    def blocking(self, new: Iterable[Block]) -> Self:
        return self._with(blocks=(*self.blocks, *new)[-_KEPT_BLOCKS:])

    def lifting(self, ends: Callable[[Block], bool]) -> Self:
        return self._with(blocks=tuple(block for block in self.blocks if not ends(block)))

    def retrying_what_is_due(self, at: datetime) -> Self:
        due = [block for block in self.blocks if block.retry_at and block.retry_at <= at]
        return self.lifting(due.__contains__)._with(to_retry=due[-1]) if due else self

    def having_retried(self) -> Self:
        return self._with(to_retry=None)

    def not_retrying(self, rollout: str) -> Self:
        return self._with(
            blocks=tuple(b.but(retry_at=None) if b.rollout == rollout else b for b in self.blocks)
        )

    def releasing_settings(self) -> Self:
        """Settings that came with a failed change no longer wait with it."""
        return self._with(blocks=tuple(block.but(came_with=None) for block in self.blocks))

    def passing_over(self, packages: Iterable[str]) -> Self:
        return self._with(cancelled=(*self.cancelled, *packages)[-_KEPT_PACKAGES:])


class Controls(Slice):
    """This endpoint's own side of the gates."""

    freeze: Freeze | None = None
    muted_until: datetime | None = None
    promoted: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()
    """Those that were promoted though they had failed elsewhere."""
    soaks: dict[str, Soak] = {}

    def with_freeze(self, freeze: Freeze | None) -> Self:
        return self._with(freeze=freeze)

    def with_mute(self, until: datetime | None) -> Self:
        return self._with(muted_until=until)

    def promoting(self, packages: Sequence[str], suspects: Container[str]) -> Self:
        trusted = (*self.trusted, *(arn for arn in packages if arn.lower() in suspects))
        return self._with(
            promoted=(*self.promoted, *packages)[-_KEPT_PACKAGES:], trusted=trusted[-_KEPT_PACKAGES:]
        )

    def unpromoting(self, packages: Container[str]) -> Self:
        promoted, trusted = (
            tuple(a for a in kept if a not in packages) for kept in (self.promoted, self.trusted)
        )
        return self._with(promoted=promoted, trusted=trusted)

    def with_soaks(self, soaks: dict[str, Soak]) -> Self:
        return self._with(soaks=soaks)
