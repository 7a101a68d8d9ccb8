"""What is known of who did what to an endpoint, and what it has served since when."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Self

from pydantic import Field

from chalicelib.core.changes.authors import Author, Decision, Facts
from chalicelib.core.documents.difference import short_name
from chalicelib.core.values import Slice, Value
from chalicelib.domain.state.last_look import Serving

_LOOKUPS = (timedelta(minutes=6), timedelta(minutes=20))
"""After a change was seen. CloudTrail takes about five minutes to show a call, and promises nothing."""

_MOST_LEADS = 50


class WantedCall(Value):
    """What the call that made a change must have looked like."""

    subject: str
    calls: dict[str, str | None]
    """Each call that could have done it, with a fact that it must have given."""
    facts: Facts = {}
    """What was live. A call that asked for something else did not do it."""
    since: datetime
    until: datetime
    seen_at: datetime
    finding: str | None = None
    """The key of the finding that it would explain. None stands for the period that began then."""
    message: str = ""
    lookups: int = 0

    @property
    def next_lookup(self) -> datetime:
        return self.seen_at + _LOOKUPS[self.lookups]


class Host(Serving):
    """A variant or a component, with the people behind its model."""

    count: int | None = Field(default=None, exclude=True)
    approved_by: str | None = None
    approval_note: str | None = None
    released_by: str | None = None


class Update(Value):
    """A time in which other models may have answered too, since AWS was moving traffic to them."""

    since: datetime
    until: datetime | None = None
    to: str
    """The config, or the component."""
    serving: tuple[Host, ...]


class Period(Value):
    """A time through which the same models served with the same weights."""

    since: datetime
    config: str | None = None
    serving: tuple[Host, ...] = ()
    rollout: str | None = None
    released_by: str | None = None
    """Who made the change that began it."""
    updates: tuple[Update, ...] = ()


class FailedUpdate(Value):
    """Another tool's update, which AWS refused or rolled back."""

    left_on: str
    config: str
    reason: str
    refused: bool = False
    by: Author | None = None


class Provenance(Slice):
    judged_at: datetime | None = None
    """The last look that saw the whole endpoint at rest. Whatever it did not find was done later."""
    leads: tuple[WantedCall, ...] = ()
    decisions: dict[str, Decision] = {}
    """By the package's ARN in lower case."""
    period: Period | None = None
    failed_update: FailedUpdate | None = None
    last_failure: str | None = None
    """A hash of the endpoint's FailureReason at the last look, empty if it had none. None before the first."""

    def judged(self, at: datetime) -> Self:
        return self._with(judged_at=at)

    def with_leads(self, leads: Iterable[WantedCall]) -> Self:
        return self._with(leads=tuple(lead for lead in leads if lead.lookups < len(_LOOKUPS))[-_MOST_LEADS:])

    def with_decisions(self, decisions: dict[str, Decision]) -> Self:
        return self._with(decisions=decisions)

    def with_period(self, period: Period) -> Self:
        return self._with(period=period)

    def with_failed_update(self, update: FailedUpdate | None, last_failure: str | None) -> Self:
        return self._with(failed_update=update, last_failure=last_failure)

    def rejections_among(self, packages: Iterable[str]) -> list[str]:
        """A decision that has not been read again since the rejection is still the approver's."""
        return [arn for arn in packages if (one := self.decisions.get(arn.lower())) and not one.approved]

    def told_of(self, packages: Iterable[str]) -> list[str]:
        """Who approved or rejected each, and why."""
        known = {arn: self.decisions[arn.lower()] for arn in packages if arn.lower() in self.decisions}
        return [line for arn, one in sorted(known.items()) if (line := one.told_of(short_name(arn)))]
