"""What belongs to no one endpoint: unfinished jobs, the last survey, and what clean-up deleted."""

import json
from datetime import datetime, timedelta
from uuid import uuid4

from chalicelib.core.resources.endpoint import Resource
from chalicelib.core.values import Value, digest
from chalicelib.domain.blindness import Sight
from chalicelib.domain.cleanup import Survey
from chalicelib.store.table import Table

_PROGRESS_LIFE = timedelta(days=1)
_SURVEY_LIFE = timedelta(days=30)


class RegistrySize(Value):
    pages: int
    """The least that a listing of the whole registry takes."""
    at: datetime


class LastSweep(Value):
    finished_at: datetime | None = None
    sight: Sight = Sight()
    registry: RegistrySize | None = None


class Records:
    def __init__(self, table: Table) -> None:
        self._table = table

    def park(self, progress: str, at: datetime) -> str:
        """Stores how far a job has come, and gives the cursor by which to go on."""
        cursor = uuid4().hex
        self._table.put_text(f"job#{cursor}", "progress", progress, at + _PROGRESS_LIFE)
        return cursor

    def parked(self, cursor: str) -> str | None:
        return self._table.get_text(f"job#{cursor}", "progress")

    def last_sweep(self) -> LastSweep:
        item = self._table.get("sweep", "latest")
        if item is None:
            return LastSweep()
        return LastSweep(finished_at=item["finished_at"], **json.loads(item.get("learned", "{}")))

    def note_sweep(self, sweep: LastSweep, at: datetime) -> None:
        learned = sweep.model_dump_json(exclude={"finished_at"})
        self._table.put("sweep", "latest", {"finished_at": at.isoformat(), "learned": learned})

    def survey(self) -> Survey:
        pointer = self._table.get("survey", "latest")
        text = pointer and self._table.get_text("survey", pointer["address"])
        return Survey.model_validate_json(text) if text else Survey()

    def save_survey(self, survey: Survey, at: datetime) -> None:
        address = digest(survey.model_dump(mode="json"), 32)
        self._table.put_text("survey", address, survey.model_dump_json(), at + _SURVEY_LIFE)
        self._table.put("survey", "latest", {"address": address})

    def save_definition(self, kind: str, resource: Resource, tags: dict[str, str]) -> None:
        definition = {"kind": kind, **resource.model_dump(mode="json"), "tags": tags}
        self._table.put_text(
            f"deleted#{kind}/{resource.name}", resource.created.isoformat(), json.dumps(definition)
        )
