"""Surveys what dangles, and deletes what may be deleted."""

from contextlib import nullcontext
from datetime import datetime, timedelta
from typing import Self

from pydantic import Field

from chalicelib.aws import sagemaker
from chalicelib.aws.errors import AwsError
from chalicelib.core.resources.naming import ENDPOINT_TAG
from chalicelib.core.values import Json
from chalicelib.domain.cleanup import Claim, Dangling, Item, Rules, Survey, judge
from chalicelib.domain.declaration.declaration import Mode
from chalicelib.gates.grant import CLEANUP_NOT_GRANTED
from chalicelib.parts.drivers import DRIVERS, RESOURCE_TYPES
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.jobs.inventory import Inventory, named_by
from chalicelib.service.jobs.resumable import Resumable
from chalicelib.service.messages import Job
from chalicelib.store.leases import Held

_CLOCK_SKEW = timedelta(minutes=1)
_MOST_FAULTS = 5


class CleanUp(Resumable):
    deletes: bool
    began: datetime
    inventory: Inventory = Field(default_factory=Inventory)
    faults: int = 0
    claims: dict[str, Claim] = {}
    verdicts: list[Dangling] | None = None
    kept: list[Dangling] = []
    deleted: list[Dangling] = []
    still_named: set[str] = set()

    @classmethod
    def begin(cls, service: Service, job: Job) -> Self:
        return cls(deletes=job.kind == "cleanup", began=service.now())

    def proceed(self, service: Service) -> bool:
        if self.verdicts is None:
            return self._survey(service)
        position = len(self.kept) + len(self.deleted)
        if position == len(self.verdicts):
            survey = Survey(surveyed_at=self.began, items=tuple(self.kept), deleted=tuple(self.deleted))
            service.records.save_survey(survey, service.now())
            return False
        item, verdict = self.inventory.dangling[position], self.verdicts[position]
        if verdict.deletable and not service.settings.allow_cleanup:
            verdict = verdict.but(deletable=False, reason=f"{verdict.reason}, but {CLEANUP_NOT_GRANTED}")
        if self.deletes and verdict.deletable:
            try:
                why_not = self._delete(service, item)
            except AwsError as error:
                if self._waited_out(service, error):
                    return True
                why_not = f"it could not be deleted: {error}"
            self.faults = 0
            if why_not is None:
                self.deleted.append(verdict)
                return True
            verdict = verdict.but(deletable=False, reason=why_not)
            self.still_named.update(item.names)
        self.kept.append(verdict)
        return True

    def _survey(self, service: Service) -> bool:
        try:
            if self.inventory.proceed(service.aws.sagemaker):
                self.faults = 0
                return True
        except AwsError as error:
            if self._waited_out(service, error):
                return True
            log.warning("Clean-up stopped", error=str(error))
            why = f"The listing was incomplete, so nothing was deleted. {error}"
            service.records.save_survey(
                service.records.survey().but(failed_at=self.began, error=why), service.now()
            )
            return False
        items = self.inventory.dangling
        if len(self.claims) < len(items):
            key = items[len(self.claims)].key
            self.claims[key] = _claim(service, key)
        else:
            self.verdicts = judge(
                items, self.claims, service.records.survey(), _rules(service), service.now()
            )
        return True

    def _waited_out(self, service: Service, error: AwsError) -> bool:
        """Whether the same piece is worth another try. A deletion whose reply was lost is then found done."""
        self.faults += 1
        if not error.passing or self.faults >= _MOST_FAULTS:
            return False
        service.aws.clock.sleep(2**self.faults)
        return True

    def _delete(self, service: Service, item: Item) -> str | None:
        """Checks again and deletes, or says why not."""
        client, owner = service.aws.sagemaker, item.tags.get(ENDPOINT_TAG)
        try:
            # Only its own endpoint's rollouts reuse a resource, and they are planned under this lease.
            with service.leases.hold(owner) if owner else nullcontext():
                resource = sagemaker.resource(client, RESOURCE_TYPES[item.kind], item.name)
                if resource is None:
                    return None
                if resource.created != item.created or self._needed_meanwhile(service, item):
                    return "it came into use, or was replaced, during the clean-up"
                service.records.save_definition(item.kind, resource, item.tags)
                sagemaker.delete(client, RESOURCE_TYPES[item.kind], item.name)
        except Held:
            return f"{owner} was being worked on"
        log.info("Deleted a dangling resource", kind=item.kind, resource=item.name)
        return None

    def _needed_meanwhile(self, service: Service, item: Item) -> bool:
        if item.key in self.still_named or _claim(service, item.key) != self.claims[item.key]:
            return True
        client, since = service.aws.sagemaker, self.began - _CLOCK_SKEW
        users: list[tuple[str, Json]]
        if item.kind == "config":
            users = [
                ("endpoint", {"LastModifiedTimeAfter": since}),
                ("endpoint", {"StatusEquals": "Updating"}),
            ]
        elif item.kind == "model":
            users = [
                ("config", {"CreationTimeAfter": since}),
                ("component", {"LastModifiedTimeAfter": since}),
            ]
        else:
            of = RESOURCE_TYPES[item.kind]
            return any(driver.is_used(service.aws, item.name) for driver in DRIVERS if of in driver.types)
        named = {
            (kind, name)
            for kind, filters in users
            for name in sagemaker.names(client, RESOURCE_TYPES[kind], **filters)
        }
        return any(item.key in named_by(client, kind, name) for kind, name in sorted(named))


def _claim(service: Service, key: str) -> Claim:
    endpoints, changed = service.states.claims.of(key)
    summaries = filter(None, map(service.states.summary, endpoints))
    return Claim(reason=next((s.uses[key] for s in summaries if key in s.uses), None), released=changed)


def _rules(service: Service) -> Rules:
    settings, statuses = service.settings, (summary.status for summary in service.states.summaries())
    return Rules(
        installation=settings.installation,
        grace=timedelta(hours=settings.cleanup_grace_hours),
        prefixes=tuple(filter(None, map(str.strip, settings.cleanup_prefixes.split(",")))),
        observed=frozenset(s.endpoint.lower() for s in statuses if s.declared and s.mode is Mode.OBSERVE),
    )
