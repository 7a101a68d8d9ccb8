"""What other stacks may ask about this endpoint, and what it waits for on its way from theirs."""

from collections.abc import Iterable, Mapping, Set
from datetime import datetime
from typing import Self

from chalicelib.core.resources.identity import Identity
from chalicelib.core.resources.report import Chain
from chalicelib.core.values import Slice
from chalicelib.gates.gate import Wait, Waiting

_KEPT = 40


class Promotion(Slice):
    identities: tuple[Identity, ...] = ()
    """Of the versions that have served, failed or waited here, oldest first."""
    newer_versions: dict[str, Wait | None] = {}
    """The approved ones that have not been taken, by lower-cased ARN, each with the gate that holds it."""
    asked_for: tuple[str, ...] = ()
    """Those of them that a person's retry or resume is to deploy, whatever the time of day."""
    comes_after: dict[str, tuple[Chain, ...]] = {}
    """For each `After` in another stack, by its key, the chains that begin there."""
    ask_upstream_by: datetime | None = None

    def identity(self, arn: str) -> Identity:
        return next((one for one in self.identities if one.arn == arn), Identity(arn=arn))

    def identifying(self, read: Mapping[str, Identity], of_interest: Set[str]) -> Self:
        every = {one.arn: one for one in self.identities} | dict(read)
        return self._with(identities=tuple(one for arn, one in every.items() if arn in of_interest)[-_KEPT:])

    def waiting(self, newer_versions: dict[str, Wait | None]) -> Self:
        asked_for = tuple(arn for arn in self.asked_for if arn in newer_versions)
        return self._with(newer_versions=newer_versions, asked_for=asked_for)

    def asking_for(self, arns: Iterable[str]) -> Self:
        """One that waits for something else too may become ready at any hour, so it keeps to the window."""
        ready = {
            arn for arn, wait in self.newer_versions.items() if wait is None or wait.reason is Waiting.WINDOW
        }
        return self._with(asked_for=tuple(sorted({*self.asked_for, *(ready & set(arns))})))

    def following(self, comes_after: dict[str, tuple[Chain, ...]], ask_by: datetime | None) -> Self:
        return self._with(comes_after=comes_after, ask_upstream_by=ask_by)
