"""Which configs, models and job definitions dangle, and which of those may be deleted."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.naming import ENDPOINT_TAG, INSTALLATION_TAG
from chalicelib.core.values import Value


class Item(Value):
    """A resource in the account."""

    kind: str
    name: str
    arn: str
    created: datetime
    names: tuple[str, ...] = ()
    """The resources that it names."""
    tags: dict[str, str] = {}

    @property
    def key(self) -> str:
        return resource_key(self.kind, self.name)


class Claim(Value):
    """What the service's endpoints have had to do with a resource."""

    reason: str | None = None
    """Why it is needed, while it is."""
    released: datetime | None = None


class Dangling(Value):
    kind: str
    name: str
    owned: bool
    deletable: bool
    reason: str
    created: datetime
    unused_since: datetime | None = None
    """None while something still needs it."""
    claimed: bool = False
    """Whether that is one of the service's endpoints."""


class Survey(Value):
    surveyed_at: datetime | None = None
    items: tuple[Dangling, ...] = ()
    deleted: tuple[Dangling, ...] = ()
    failed_at: datetime | None = None
    error: str | None = None
    """Why a later survey than this one could not be finished."""


class Rules(Value):
    installation: str
    grace: timedelta
    prefixes: tuple[str, ...] = ()
    observed: frozenset[str] = frozenset()
    """Endpoints declared in observe mode, by lower-cased name."""

    def owns(self, item: Item) -> bool:
        return item.tags.get(INSTALLATION_TAG) == self.installation

    def may_touch(self, item: Item) -> bool:
        return self.owns(item) or item.name.startswith(self.prefixes)


def dangling(items: Sequence[Item], in_use: set[str]) -> list[Item]:
    """Those that nothing running uses, directly or through another."""
    used = in_use | {key for item in items if item.key in in_use for key in item.names}
    return [item for item in items if item.key not in used]


def judge(
    items: Sequence[Item], claims: dict[str, Claim], earlier: Survey, rules: Rules, at: datetime
) -> list[Dangling]:
    """`items` are the dangling ones, in the order of deletion."""
    before = {(d.kind, d.name, d.created): d for d in earlier.items}
    named_by: dict[str, tuple[Item, Dangling]] = {}
    verdicts = []
    for item in items:
        claim, holder = claims.get(item.key, Claim()), named_by.get(item.key)
        since = (
            None
            if claim.reason
            else _unused_since(item, claim, before.get((item.kind, item.name, item.created)), at)
        )
        spared = claim.reason
        if holder and not spared:
            spared = f"{holder[0].kind} {holder[0].name} names it"
            # Behind a holder that is only waiting out its own grace period, the two wait together.
            since = since if holder[1].unused_since and rules.may_touch(holder[0]) else None
        deletable, reason = (False, spared) if spared else _ripe(item, since or at, rules, at)
        verdict = Dangling(
            kind=item.kind,
            name=item.name,
            owned=rules.owns(item),
            deletable=deletable,
            reason=reason,
            created=item.created,
            unused_since=since,
            claimed=claim.reason is not None,
        )
        verdicts.append(verdict)
        if not deletable:
            named_by |= dict.fromkeys(item.names, (item, verdict))
    return verdicts


def _unused_since(item: Item, claim: Claim, before: Dangling | None, at: datetime) -> datetime:
    """The latest time at which it may have been in use."""
    released = claim.released if claim.released and claim.released >= item.created else None
    if before is None:
        return released or at
    if before.unused_since:
        return max(before.unused_since, released or before.unused_since)
    # It was needed at the last survey. If an endpoint needed it, we know when that ended.
    return released if released and before.claimed else at


def _ripe(item: Item, since: datetime, rules: Rules, at: datetime) -> tuple[bool, str]:
    if not rules.may_touch(item):
        return False, "this installation did not create it, and no prefix opts it in"
    if (owner := item.tags.get(ENDPOINT_TAG, "")).lower() in rules.observed:
        return False, f"{owner} is in observe mode"
    if at - since < rules.grace:
        return (
            False,
            f"it is kept until {since + rules.grace:%Y-%m-%d %H:%M} UTC, the end of its grace period",
        )
    return True, f"it has been unused since {since:%Y-%m-%d %H:%M} UTC"
