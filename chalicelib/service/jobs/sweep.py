"""Finds what events did not report, from list calls alone, and asks for a look at each endpoint concerned."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from pydantic import Field

from chalicelib.aws import registry, sagemaker
from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.aws.sagemaker import CONFIGS, ENDPOINTS, INFERENCE_COMPONENTS, MODELS
from chalicelib.core.resources.fingerprint import (
    ABSENT,
    list_fingerprint,
    time_fingerprint,
)
from chalicelib.core.resources.kinds import ResourceKey, resource_key
from chalicelib.domain.blindness import cause_of
from chalicelib.domain.review.fingerprints import GATES, shared_fingerprint
from chalicelib.domain.views.summary import Summary
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.place import next_in_line
from chalicelib.gates.soak import soak_fingerprint
from chalicelib.parts.drivers import DRIVERS
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.health import sweep_finished
from chalicelib.service.jobs.groups import WholeRegistry, fingerprints_of_group
from chalicelib.service.jobs.resumable import Resumable
from chalicelib.service.late_judging import ask_for_judging
from chalicelib.service.messages import Job
from chalicelib.service.notify import try_again
from chalicelib.service.restores import before_sweeping
from chalicelib.service.source_checks import ask_for_checks
from chalicelib.store.records import RegistrySize

_LOOKS_A_SWEEP = 250
"""No more than one worker does in five minutes, so that the next sweep never queues behind this one's."""

_REGISTRY = "registry"
_SIZE_LIFE = timedelta(days=1)
"""How long a registry that proved too large to list whole is not tried again."""

_LISTED = {one.kind: one for one in (ENDPOINTS, CONFIGS, MODELS)}
_DRIVER_OF = {listing: driver for driver in DRIVERS for listing in driver.listings}


class Sweep(Resumable):
    kinds: list[str] = []
    """They take turns by the page. Each has its own rate limit, so one's pause is another's turn."""
    tokens: dict[str, str] = {}
    groups: list[str] = []
    """Those that are still to be listed one by one."""
    whole: WholeRegistry | None = None
    registry_size: RegistrySize | None = None
    fingerprints: dict[str, str] = Field(default={}, alias="marks")
    members: dict[str, list[str]] = {}
    """The fingerprints of the parts under each key, which together make its fingerprint."""
    endpoints: list[str] = []
    failed: list[str] = []
    """The prefixes of the fingerprints that could not be listed."""
    errors: dict[str, str] = {}
    """Why not, by cause."""
    _summaries: list[Summary] | None = None
    """Not stored with the rest, so a sweep that goes on by cursor reads them again."""

    @classmethod
    def begin(cls, service: Service, job: Job) -> Self:
        before_sweeping(service)
        summaries = list(service.states.summaries(consistent=False))
        # Policies come ten to a page, so they are listed only where some are declared.
        watched = {ResourceKey(key).kind for summary in summaries for key in summary.fingerprints}
        kinds = [*_LISTED, *(kind for kind in ("components", *_DRIVER_OF) if kind in watched)]
        sweep = cls(kinds=kinds, groups=sorted({group for summary in summaries for group in summary.groups}))
        sweep._summaries = summaries
        sweep._choose_registry_listing(service)
        return sweep

    def _choose_registry_listing(self, service: Service) -> None:
        whole = WholeRegistry.covering(self.groups, service.settings.account, service.settings.region)
        size = service.records.last_sweep().registry
        self.registry_size = size if size and service.now() - size.at < _SIZE_LIFE else None
        if whole.cheaper_than_each(self.registry_size.pages if self.registry_size else 1):
            self.whole, self.groups = whole, sorted({*self.groups} - {*whole.groups})
            self.kinds.append(_REGISTRY)

    def proceed(self, service: Service) -> bool:
        if self.kinds:
            kind = self.kinds.pop(0)
            if kind == _REGISTRY and self.whole:
                self._list_registry(service, self.whole)
                return True
            with self._may_fail(f"{kind}/"):
                if token := self._list_page(service, kind, self.tokens.pop(kind, None)):
                    self.tokens[kind] = token
                    self.kinds.append(kind)
        elif self.groups:
            group = self.groups.pop(0)
            with self._may_fail(resource_key("group", group), "package/"):
                versions = registry.approved_versions(service.aws.sagemaker, group)
                self.fingerprints |= fingerprints_of_group(group, versions)
        else:
            self._compare(service)
            return False
        return True

    @contextmanager
    def _may_fail(self, *prefixes: str) -> Iterator[None]:
        try:
            yield
        except AwsError as error:
            log.warning("The sweep could not list everything", error=str(error))
            self.failed += prefixes
            self.errors[cause_of(str(error))] = str(error)

    def _list_page(self, service: Service, kind: str, token: str | None) -> str | None:
        client = service.aws.sagemaker
        if of := _LISTED.get(kind):
            items, token = sagemaker.page(client, of, token)
            for item in items:
                name, status = of.of_summary(item, "Name"), item.get(f"{of.noun}Status", "")
                times = [item[field] for field in ("CreationTime", "LastModifiedTime") if field in item]
                self.fingerprints[resource_key(kind, name)] = time_fingerprint(*times, status=status)
                self.endpoints += [name] if of is ENDPOINTS else []
            return token
        members, token = (
            _DRIVER_OF[kind].list_page(service.aws, kind, token)
            if kind in _DRIVER_OF
            else sagemaker.member_page(client, INFERENCE_COMPONENTS, token)
        )
        for owner, fingerprint in members:
            self.members.setdefault(resource_key(kind, owner), []).append(fingerprint)
        return token

    def _list_registry(self, service: Service, whole: WholeRegistry) -> None:
        self.whole = None
        with self._may_fail("group/", "package/"):
            whole.read_page(service.aws.sagemaker, service.settings.account)
            if whole.token is None:
                self.fingerprints |= whole.fingerprints()
            elif whole.cheaper_than_each(whole.pages):
                self.whole = whole
                self.kinds.append(_REGISTRY)
            else:
                self.groups += whole.groups
                self.registry_size = RegistrySize(pages=whole.pages + 1, at=service.now())

    def _compare(self, service: Service) -> None:
        self.fingerprints |= {
            key: list_fingerprint(fingerprints) for key, fingerprints in self.members.items()
        }
        known = service.states.summaries(consistent=False) if self._summaries is None else self._summaries
        summaries = {summary.status.endpoint.lower(): summary for summary in known}
        facts = GateFacts(granted=service.settings.allow_rollouts, shared=service.shared.load())
        self.fingerprints[GATES] = shared_fingerprint(facts, service.now())
        keys = {ResourceKey(key) for summary in summaries.values() for key in summary.fingerprints}
        followed = {key.name for key in keys if key.kind == "upstream"}
        self.fingerprints |= {
            resource_key("upstream", n): soak_fingerprint(summaries[n].soaks)
            for n in followed & summaries.keys()
        }
        self._ask_for_looks(service, summaries)
        ask_for_checks(service, filter(None, (summaries.get(name.lower()) for name in self.endpoints)))
        ask_for_judging(service, summaries.values())
        # A crash may have left a place taken, or a free one with nobody called to it.
        idle = [
            name
            for name in facts.shared.running
            if not (name.lower() in summaries and summaries[name.lower()].automatic)
        ]
        service.hint(
            *idle, *next_in_line(facts.shared, service.settings.max_automatic_rollouts), lane=Lane.URGENT
        )
        oldest_alert = try_again(service)
        sweep_finished(
            service, list(summaries.values()), oldest_alert, self.errors.values(), self.registry_size
        )

    def _ask_for_looks(self, service: Service, summaries: dict[str, Summary]) -> None:
        """What a failed listing left out has not changed for all we know, so it only takes its turn."""
        now, failed = service.now(), tuple(self.failed)
        changed, due = [], []
        for summary in summaries.values():
            differing = [
                key
                for key, fingerprint in summary.fingerprints.items()
                if self.fingerprints.get(key, ABSENT) != fingerprint
            ]
            if any(not key.startswith(failed) for key in differing):
                changed.append(summary.status)
            elif differing or summary.look_by is None or (summary.listed and summary.look_by <= now):
                due.append(summary.status)
        # Unfinished rollouts come first, and then whatever has gone longest without a look.
        due.sort(key=lambda s: (not (s.rollout and not s.rollout.finished_at), s.checked_at or now))
        new = [name for name in self.endpoints if name.lower() not in summaries]
        half = _LOOKS_A_SWEEP // 2
        rest = [*(s.endpoint for s in changed if not s.declared), *(s.endpoint for s in due[:half]), *new]
        rest += [status.endpoint for status in due[half:]]
        service.hint(*(status.endpoint for status in changed if status.declared), lane=Lane.URGENT)
        service.hint(*rest[:_LOOKS_A_SWEEP], lane=Lane.BACKGROUND)
