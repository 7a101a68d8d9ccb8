"""Everything that the service remembers about one endpoint, in slices that each have their own methods."""

from typing import Self

from chalicelib.core.changes.history import Entry
from chalicelib.core.values import Address, Slice
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.state.drift_log import DriftLog
from chalicelib.domain.state.history import History
from chalicelib.domain.state.last_look import LastLook
from chalicelib.domain.state.parts import PartsState
from chalicelib.domain.state.provenance import Provenance
from chalicelib.domain.state.rollouts import Rollouts
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.serving import ServingState
from chalicelib.domain.state.spec import Controls, Spec

Piece = Spec | Controls | ServingState | PartsState | LastLook | DriftLog | Rollouts | History | Provenance


class State(Slice):
    name: str
    version: int = 0
    stored: dict[str, Address] = {}
    """The documents that the head named, by field, when this was loaded or saved."""

    spec: Spec = Spec()
    controls: Controls = Controls()
    serving: ServingState = ServingState()
    parts: PartsState = PartsState()
    last_look: LastLook = LastLook()
    drift: DriftLog = DriftLog()
    rollouts: Rollouts = Rollouts()
    history: History = History()
    provenance: Provenance = Provenance()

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
        return self.running.target if self.running and not self.running.ramp_start else self.applied

    @property
    def known(self) -> bool:
        """Whether it is declared, or exists, or may exist."""
        return bool(self.spec.declared or self.last_look.endpoint_status or self.last_look.unknown)

    def having(self, *slices: Piece) -> Self:
        """With each of these in place of the slice of its type."""
        return self._with(**{SLICES[type(one)]: one for one in slices})

    def named(self, name: str) -> Self:
        return self._with(name=name)

    def noting(self, entry: Entry) -> Self:
        return self.having(self.history.noting(entry))

    def saved_as(self, version: int, stored: dict[str, Address]) -> Self:
        return self._with(version=version, stored=stored)


SLICES: dict[type[Slice], str] = {
    Spec: "spec",
    Controls: "controls",
    ServingState: "serving",
    PartsState: "parts",
    LastLook: "last_look",
    DriftLog: "drift",
    Rollouts: "rollouts",
    History: "history",
    Provenance: "provenance",
}
