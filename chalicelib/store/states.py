"""Each endpoint's state: one small head item, and immutable documents that the head points to."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from uuid import uuid4

from pydantic import ValidationError

from chalicelib.domain.good_revisions import Earlier, without_twins
from chalicelib.domain.revision import Revision
from chalicelib.domain.state import Journal, State
from chalicelib.domain.summary import Summary, summary_of, uses_of
from chalicelib.domain.values import Address
from chalicelib.platform import Clock
from chalicelib.store.claims import Claims
from chalicelib.store.documents import Documents, LostDocument
from chalicelib.store.journal import Journals
from chalicelib.store.table import ConditionFailed, Table

_HEADS = "heads"

# These fields are large or rarely change, so each is stored once under a hash of its content.
_DOCUMENTS = (
    "declared",
    "pins",
    "blocks",
    "record",
    "incoming",
    "components",
    "detached",
    "earlier_pins",
    "promoted",
    "cancelled",
    "unverified",
    "applied",
    "good",
    "rollback_to",
    "target",
    "plan",
    "described",
)

# The next look takes these afresh from what the endpoint serves, so the loss of one is no reason to stop.
_REDISCOVERED = ("applied", "record", "incoming", "components")

_ATTEMPTS = 60


class Outdated(Exception):
    """Somebody else has saved this endpoint's state since it was loaded."""


class States:
    def __init__(self, table: Table, clock: Clock, installation: str) -> None:
        self._table = table
        self._installation = installation
        self.journals = Journals(table)
        self.claims = Claims(table, clock)
        self._documents = Documents(table)

    def load(self, name: str) -> State:
        """A state with version 0 has never been saved."""
        head = self._table.get(_HEADS, name.lower())
        if head is None:
            return State(name=name)
        fields, stored = json.loads(head["head"]), {}
        for field, address in head["documents"].items():
            with suppress(*[LostDocument] * (field in _REDISCOVERED)):
                fields[field], stored[field] = self._documents.read(name, address), address
        state = State.model_validate(fields | {"stored": stored})
        return state.but(good=without_twins(state.good))

    def save(self, old: State, new: State) -> State:
        """Commits `new`, with the history and alerts in it, unless the state has moved on from `old`.

        Everything is written before the head, whose one conditional write makes it all count.
        """
        if new == old:
            return old
        name, commit = new.name, uuid4().hex
        self.journals.file(name, old.unfiled)
        new = new.but(version=old.version + 1, unfiled=new.fresh, fresh=Journal())
        new = self._with_documents_written(old, new)
        head = new.model_dump(mode="json", exclude=set(_DOCUMENTS))
        summary = summary_of(new, self._installation)
        used_before = uses_of(old, self._installation).keys()
        self.claims.take(name, summary.uses.keys() - used_before)
        item = {
            "head": json.dumps(head),
            "documents": new.stored,
            "summary": summary.model_dump_json(),
            "head_version": new.version,
            "commit_id": commit,
        }
        # The commit's id lets botocore repeat a write whose reply was lost.
        condition = "attribute_not_exists(pk) OR head_version = :old OR commit_id = :commit"
        try:
            self._table.put(_HEADS, name.lower(), item, condition, old=old.version, commit=commit)
        except ConditionFailed:
            raise Outdated from None
        self.claims.release(name, used_before - summary.uses.keys())
        return new

    def change(self, name: str, edit: Callable[[State], State]) -> State:
        """Loads, edits and saves, starting over whenever somebody else saved first."""
        for _ in range(_ATTEMPTS):
            old = self.load(name)
            try:
                return self.save(old, edit(old))
            except Outdated:
                continue
        raise Outdated

    def summaries(self, after: str = "", page: int = 1000) -> Iterator[Summary]:
        """By name, without regard to case."""
        for head in self._table.between(_HEADS, f"{after.lower()} ", "~", page=page, only="summary"):
            yield Summary.model_validate_json(head["summary"])

    def summary(self, name: str) -> Summary | None:
        head = self._table.get(_HEADS, name.lower())
        return Summary.model_validate_json(head["summary"]) if head else None

    def good_revisions(self, state: State) -> list[Earlier]:
        """Newest first. One that cannot be read does not take the others with it."""
        return [Earlier(good, self._revision(state.name, good.document)) for good in state.good]

    def _revision(self, name: str, document: Revision | Address) -> Revision | None:
        if isinstance(document, Revision):
            return document
        try:
            return Revision.model_validate(self._documents.read(name, document))
        except (LostDocument, ValidationError):
            return None

    def _with_documents_written(self, old: State, new: State) -> State:
        """A field that has not changed keeps its address: this release may spell it otherwise than it was stored."""
        written = set(old.stored.values())

        def write(body: Any) -> Address:
            written.add(address := self._documents.write(new.name, body, written))
            return address

        new = new.but(
            good=tuple(
                good.but(document=write(good.document.model_dump(mode="json")))
                if isinstance(good.document, Revision)
                else good
                for good in new.good
            )
        )
        filled = {field for field in _DOCUMENTS if getattr(new, field) != State.model_fields[field].default}
        kept = {f: old.stored[f] for f in filled & old.stored.keys() if getattr(new, f) == getattr(old, f)}
        changed = new.model_dump(mode="json", include=filled - kept.keys())
        return new.but(stored=kept | {field: write(body) for field, body in changed.items()})
