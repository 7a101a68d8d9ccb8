"""Each endpoint's state: one small head item, and immutable documents that the head points to."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from uuid import uuid4

from pydantic import ValidationError

from chalicelib.core.values import Address, Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Earlier
from chalicelib.domain.state.history import History
from chalicelib.domain.state.state import State
from chalicelib.domain.views.summary import Summary, summary_of, uses_of
from chalicelib.platform import Clock
from chalicelib.store import codec
from chalicelib.store.calls import Calls
from chalicelib.store.claims import Claims
from chalicelib.store.copies import CopyStore
from chalicelib.store.documents import Documents, LostDocument
from chalicelib.store.journal import Journals
from chalicelib.store.older_formats import brought_up_to_date
from chalicelib.store.salt import Salt
from chalicelib.store.table import ConditionFailed, Table
from chalicelib.store.timeline import Timeline

_HEADS = "heads"

# The next look takes these afresh from what the endpoint serves, so the loss of one is no reason to stop.
_REDISCOVERED = ("applied", "record", "incoming", "components", "leads", "decisions", "period")

_BLANK = codec.flatten(State(name=""))
_ATTEMPTS = 60


class Outdated(Exception):
    """Somebody else has saved this endpoint's state since it was loaded."""


class States:
    def __init__(self, table: Table, clock: Clock, installation: str) -> None:
        self._table = table
        self._installation = installation
        self.journals = Journals(table)
        self.claims = Claims(table, clock)
        self.copies = CopyStore(table, clock)
        self._salt = Salt(table)
        self._documents = Documents(table)
        self.calls = Calls(table)
        self.timeline = Timeline(table, self._documents)

    def load(self, name: str) -> State:
        """A state with version 0 has never been saved."""
        head = self._table.get(_HEADS, name.lower())
        if head is None:
            return State(name=name, salt=self._salt.value())
        fields, stored = json.loads(head["head"]), {}
        self._documents.read_ahead(name, head["documents"].values())
        for field, address in head["documents"].items():
            try:
                fields[field], stored[field] = self._documents.read(name, address), address
            except LostDocument:
                if field not in _REDISCOVERED:
                    raise
        current = brought_up_to_date(fields, partial(self._revision, name))
        # What has been changed is no longer at its address.
        unchanged = {
            field: address
            for field, address in stored.items()
            if current[field] is fields[field] or current[field] == fields[field]
        }
        return codec.unflatten(current, unchanged).salted(self._salt.value())

    def history(self, name: str) -> State:
        """A state with nothing but its history, which takes one read."""
        head = self._table.get(_HEADS, name.lower())
        fields = json.loads(head["head"]) if head else {"name": name}
        return State(name=fields["name"], history=History.model_validate(fields))

    def save(self, old: State, new: State) -> State:
        """Commits `new`, with the history and alerts in it, unless the state has moved on from `old`.

        Everything is written before the head, whose one conditional write makes it all count.
        """
        if new == old:
            return old
        if new.salt and new.salt != self._salt.settled():
            raise Outdated
        name, commit = new.name, uuid4().hex
        self.journals.file(name, old.history.unfiled)
        self.timeline.file(old, new)
        new, head = self._with_documents_written(old, new.having(new.history.committed()))
        summary = summary_of(new, self._installation)
        used_before = uses_of(old, self._installation).keys()
        self.claims.take(name, summary.uses.keys() - used_before, new.version)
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
        self.claims.release(name, used_before - summary.uses.keys(), new.version)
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

    def summaries(self, after: str = "", page: int = 1000, *, consistent: bool = True) -> Iterator[Summary]:
        """By name, without regard to case. A read that may be a moment behind costs half."""
        for head in self._table.between(
            _HEADS, f"{after.lower()} ", "~", page=page, only="summary", consistent=consistent
        ):
            yield Summary.model_validate_json(head["summary"])

    def summary(self, name: str) -> Summary | None:
        head = self._table.get(_HEADS, name.lower())
        return Summary.model_validate_json(head["summary"]) if head else None

    def good_revisions(self, state: State) -> list[Earlier]:
        """Newest first. One that cannot be read does not take the others with it."""
        return [Earlier(good, self._revision(state.name, good.document)) for good in state.serving.good]

    def _revision(self, name: str, document: Revision | Address) -> Revision | None:
        if isinstance(document, Revision):
            return document
        try:
            return Revision.model_validate(self._documents.read(name, document))
        except (LostDocument, ValidationError):
            return None

    def _with_documents_written(self, old: State, new: State) -> tuple[State, Json]:
        """Gives the state as it will be once saved, and the fields of its head.

        A field that has not changed keeps its address: this release may spell it otherwise than it was stored.
        """
        written = set(old.stored.values())

        def write(value: Any) -> Address:
            written.add(address := self._documents.write(new.name, codec.as_json(value), written))
            return address

        good = (
            g.but(document=write(g.document)) if isinstance(g.document, Revision) else g
            for g in new.serving.good
        )
        new = new.having(new.serving.with_good(good))
        before, fields = codec.flatten(old), codec.flatten(new) | {"version": old.version + 1}
        stored = {
            field: old.stored[field] if field in old.stored and value == before[field] else write(value)
            for field in codec.DOCUMENTS
            if (value := fields.pop(field)) != _BLANK[field]
        }
        return new.saved_as(old.version + 1, stored), codec.as_json(fields)
