"""How each build stands on this endpoint: unproven, verified or bad, and which bytes it was approved with.

A build is known here by its origin, so what is known of it outlasts every edit of the settings around it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from datetime import datetime
from typing import Self

from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.documents.difference import canonical, differences
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.values import Slice, Value, digest
from chalicelib.domain.declaration.revision import Revision

_KEPT_BAD = 2000
_KEPT_BESIDES_THOSE_IN_USE = 300


class Bad(Value):
    """What a rollout changed, and was then found wanting: an origin, or else some fields."""

    origin: str | None = None
    fields: dict[str, str] = {}
    """A hash of the value at each path. A revision is bad while it has all of them."""
    name: str
    rollout: str
    actor: str
    reason: str
    rolled_back: bool
    """A person or a policy said so. Otherwise it failed its verification."""
    everywhere: bool
    """Whether the model itself is to blame, so that other endpoints should wait."""
    late: bool = False
    """It was found out by its traffic, after its rollout."""

    def covers(self, revision: Revision) -> bool:
        if self.origin:
            return self.origin in revision.origins
        return all(_hashed(revision, path) == value for path, value in self.fields.items())

    def for_settings(self, left: Revision, paths: Sequence[str]) -> "Bad":
        """The same about these fields, with the values that they have in `left`."""
        name = f"the change to {paths[0]}" + (f" and {len(paths) - 1} more" if paths[1:] else "")
        return self.but(
            origin=None, fields={path: _hashed(left, path) for path in paths}, name=name, everywhere=False
        )

    def in_words(self, *, serving: bool = False) -> str:
        if self.late:
            return f"{self.name} is bad, as its traffic has shown: {self.reason}"
        verb = "failed" if not self.rolled_back else "was to roll it back" if serving else "rolled it back"
        return f"{self.name} is bad, since rollout {self.rollout} {verb}" + (
            f": {self.reason}" if self.reason else ""
        )


class Unjudged(Value):
    """A build that has had too little traffic to be judged by."""

    host: str
    origin: str
    if_worse: Bad
    """What is then bad: its origin, or only the settings that it came with."""
    rollout: str | None
    replaced_at: datetime
    """Until then, what it is compared with answered alone."""
    since: datetime
    requests: int = 0
    """Those that it had answered when the judge was last asked."""
    told: bool = False
    """People have heard that it has errors, and still cannot be judged."""
    error: str | None = None
    """Why its traffic could not be read last time."""

    def serves_in(self, revision: Revision) -> bool:
        return self.origin in revision.origins_on(self.host) and self.if_worse.covers(revision)


class Standing(Slice):
    bad: tuple[Bad, ...] = ()
    approved: dict[str, dict[str, str]] = {}
    """For each origin, by each source's key, the ETag or digest that served, or was there when it was approved."""
    verified: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    """The origins that a rollout loaded and was meant to verify, and did not."""
    cut_short: bool = False
    """The applied revision arrived, but did not finish its verification, so it is not a good one."""

    unjudged: tuple[Unjudged, ...] = ()

    def with_unjudged(self, unjudged: Iterable[Unjudged]) -> Self:
        return self._with(unjudged=tuple(unjudged))

    def of(self, origin: str) -> Bad | None:
        return next((bad for bad in reversed(self.bad) if bad.origin == origin), None)

    def against(self, revision: Revision) -> list[Bad]:
        """Oldest first."""
        return [bad for bad in self.bad if bad.covers(revision)]

    def marking(self, new: Iterable[Bad]) -> Self:
        """The first to say so is the one that is remembered."""
        known = [(bad.origin, bad.fields) for bad in self.bad]
        return self._with(
            bad=(*self.bad, *(b for b in new if (b.origin, b.fields) not in known))[-_KEPT_BAD:]
        )

    def pardoning(self, pardoned: Callable[[Bad], bool]) -> Self:
        return self._with(bad=tuple(bad for bad in self.bad if not pardoned(bad)))

    def approving(self, in_use: Mapping[str, dict[str, str]]) -> Self:
        others = [(origin, one) for origin, one in self.approved.items() if origin not in in_use]
        kept = dict(others[-_KEPT_BESIDES_THOSE_IN_USE - len(in_use) :])
        return self._with(approved=kept | {origin: one for origin, one in in_use.items() if one})

    def forgetting_bytes_of(self, origins: Set[str]) -> Self:
        return self._with(
            approved={origin: one for origin, one in self.approved.items() if origin not in origins}
        )

    def checked(self, *, passed: Set[str], skipped: Set[str], cut_short: bool) -> Self:
        """Takes in what a rollout's verification did, and did not, say."""
        most = _KEPT_BESIDES_THOSE_IN_USE + len(passed | skipped)
        verified = [*(origin for origin in self.verified if origin not in passed), *sorted(passed)]
        unchecked = sorted({*self.unchecked, *skipped} - passed)
        return self._with(
            verified=tuple(verified[-most:]), unchecked=tuple(unchecked[-most:]), cut_short=cut_short
        )

    def excusing(self, origins: Set[str]) -> Self:
        return self._with(unchecked=tuple(origin for origin in self.unchecked if origin not in origins))

    def needing_no_check(self) -> Self:
        return self._with(cut_short=False, unchecked=())


def found_bad(
    rollout: Rollout,
    left: Revision,
    before: Revision | None,
    origins: Set[str],
    *,
    reason: str,
    rolled_back: bool,
    everywhere: bool,
) -> Iterator[Bad]:
    """These origins, under any settings. If there are none, the fields in which `left` differs from `before`."""
    bad = Bad(
        name="",
        rollout=rollout.id,
        actor=rollout.actor,
        reason=reason,
        rolled_back=rolled_back,
        everywhere=everywhere,
    )
    names = {slot.origin: describe_model(slot.build) for slot in left.slots if slot.origin in origins}
    yield from (bad.but(origin=origin, name=name) for origin, name in sorted(names.items()))
    if before and not names and (paths := changed_paths(left, before)):
        yield bad.for_settings(left, paths)


def changed_paths(left: Revision, before: Revision) -> list[str]:
    return [one.path for one in differences(left.fields[""], before.fields[""])]


def _hashed(revision: Revision, path: str) -> str:
    return digest(canonical(revision.fields.get(path)))
