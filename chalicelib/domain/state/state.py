"""Everything that the service remembers about one endpoint, in slices that each have their own methods."""

from functools import cached_property
from typing import Self

from pydantic import Field

from chalicelib.core.changes.history import Entry
from chalicelib.core.documents.filled import includes
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.resources.component import ComponentRecord
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.slots import Slot, slots_of
from chalicelib.core.values import Address, Slice
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.state.drift_log import DriftLog
from chalicelib.domain.state.history import History
from chalicelib.domain.state.last_look import LastLook
from chalicelib.domain.state.parts import PartsState
from chalicelib.domain.state.promotion import Promotion
from chalicelib.domain.state.provenance import Provenance
from chalicelib.domain.state.rollouts import Rollouts
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.serving import ServingState
from chalicelib.domain.state.spec import Controls, Spec
from chalicelib.domain.state.standing import Standing

Piece = (
    Spec
    | Standing
    | Controls
    | ServingState
    | PartsState
    | LastLook
    | DriftLog
    | Rollouts
    | History
    | Provenance
    | Promotion
)


class State(Slice):
    name: str
    version: int = 0
    stored: dict[str, Address] = {}
    """The documents that the head named, by field, when this was loaded or saved."""

    salt: str = Field(default="", exclude=True, repr=False)
    """The installation's. It goes into every public hash of a secret."""
    spec: Spec = Spec()
    standing: Standing = Standing()
    controls: Controls = Controls()
    serving: ServingState = ServingState()
    parts: PartsState = PartsState()
    last_look: LastLook = LastLook()
    drift: DriftLog = DriftLog()
    rollouts: Rollouts = Rollouts()
    history: History = History()
    provenance: Provenance = Provenance()
    promotion: Promotion = Promotion()

    @property
    def declaration(self) -> Declaration:
        return self.spec.declared or Declaration.implied(self.name)

    @property
    def applied(self) -> Revision | None:
        return self.serving.applied

    @property
    def running(self) -> Running | None:
        return self.rollouts.running

    @property
    def heading_for(self) -> Revision | None:
        """What will serve once the running rollout, if there is one, has succeeded. A ramp's end is open."""
        return self.running.target if self.running and not self.running.ramp else self.applied

    @cached_property
    def loaded_slots(self) -> list[tuple[Slot, ServingRecord | ComponentRecord]]:
        """What really serves, under the keys that people know it by, each with its record."""
        revisions = [one for one in (self.running and self.running.target, self.applied) if one]
        keys = (self.applied or self.declaration.outline).slot_keys
        found: list[tuple[Slot, ServingRecord | ComponentRecord]] = []
        for record in self.serving.loaded:
            content = record.content or Content(config={}, models={})
            # AWS knows an adapter only by its artifact.
            versions = {
                name: revision.versions[name]
                for name, body in content.config.get(COMPONENTS, {}).items()
                for revision in revisions
                if name in revision.versions and includes(body, revision.components[name])
            }
            found += [(slot, record) for slot in slots_of(content, keys, versions)]
        return found

    @cached_property
    def loaded_on(self) -> dict[str, list[Slot]]:
        """The same, by variant or component."""
        found: dict[str, list[Slot]] = {}
        for slot, _ in self.loaded_slots:
            found.setdefault(slot.host, []).append(slot)
        return found

    @cached_property
    def loaded_origins(self) -> set[str]:
        return {slot.origin for slot, _ in self.loaded_slots if slot.build}

    @cached_property
    def answering(self) -> list[Slot]:
        """Those of the loaded slots that have a share of the traffic."""
        drained = {one.name for one in self.last_look.serving if one.weight == 0 and not one.component}
        return [slot for slot, _ in self.loaded_slots if slot.in_component or slot.host not in drained]

    @property
    def known(self) -> bool:
        """Whether it is declared, or exists, or may exist."""
        return bool(self.spec.declared or self.last_look.endpoint_status or self.last_look.unknown)

    def having(self, *slices: Piece) -> Self:
        """With each of these in place of the slice of its type."""
        return self._with(**{SLICES[type(one)]: one for one in slices})

    def salted(self, salt: str) -> Self:
        return self._with(salt=salt)

    def sealed(self, revision: Revision) -> Revision:
        """With the salt, unless an id without it is already known for these very secrets, and must stay valid."""
        known = (one for one in (self.applied, self.heading_for) if one and not one.salt)
        public = any(revision.secrets <= one.secrets for one in known)
        return revision.but(salt="" if public and revision.secrets else self.salt)

    def named(self, name: str) -> Self:
        return self._with(name=name)

    def noting(self, entry: Entry) -> Self:
        return self.having(self.history.noting(entry))

    def saved_as(self, version: int, stored: dict[str, Address]) -> Self:
        return self._with(version=version, stored=stored)


SLICES: dict[type[Slice], str] = {
    Spec: "spec",
    Standing: "standing",
    Controls: "controls",
    ServingState: "serving",
    PartsState: "parts",
    LastLook: "last_look",
    DriftLog: "drift",
    Rollouts: "rollouts",
    History: "history",
    Provenance: "provenance",
    Promotion: "promotion",
}
