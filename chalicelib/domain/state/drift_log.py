"""The open findings, and what has been said and done about them."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Self

from chalicelib.core.changes.authors import Author
from chalicelib.core.changes.finding import Finding
from chalicelib.core.values import Slice, Value, digest


class Heal(Value):
    at: datetime
    findings: tuple[str, ...]


def drift_id(finding: Finding, wanted: str) -> str:
    """The same for two findings only if the same content stood in place of the same wanted fleet."""
    return f"{finding.key} {digest([finding.model_dump(mode='json')['actual'], wanted])}"


class DriftLog(Slice):
    findings: tuple[Finding, ...] = ()
    quiet: tuple[str, ...] = ()
    """Open findings that another alert has already covered."""
    absent_since: dict[str, datetime] = {}
    notices: tuple[str, ...] = ()
    heals: tuple[Heal, ...] = ()

    @property
    def clean(self) -> bool:
        return not (self.findings or self.absent_since)

    def with_findings(
        self, findings: Iterable[Finding], quiet: Iterable[str], absent_since: dict[str, datetime]
    ) -> Self:
        return self._with(findings=tuple(findings), quiet=tuple(sorted(quiet)), absent_since=absent_since)

    def naming(self, key: str, message: str, author: Author) -> Self:
        named = (f.but(by=author) if (f.key, f.message) == (key, message) else f for f in self.findings)
        return self._with(findings=tuple(named))

    def with_notices(self, notices: Iterable[str]) -> Self:
        return self._with(notices=tuple(notices))

    def heals_within_a_day(self, at: datetime) -> list[Heal]:
        return [heal for heal in self.heals if at - heal.at < timedelta(days=1)]

    def healing(self, at: datetime, wanted: str) -> Self:
        heal = Heal(at=at, findings=tuple(drift_id(finding, wanted) for finding in self.findings))
        return self._with(heals=(*self.heals_within_a_day(at), heal))
