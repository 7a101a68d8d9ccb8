"""Takes the requests that set and lift a freeze."""

from datetime import timedelta
from typing import NamedTuple

from chalicelib.aws.queues import Lane
from chalicelib.core.values import digest
from chalicelib.domain.declaration.declaration import Mode
from chalicelib.domain.requests import control
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import PlanChanged
from chalicelib.domain.views.summary import Summary, summary_of
from chalicelib.gates.facts import Freeze
from chalicelib.gates.freeze import in_force
from chalicelib.gates.gate import Waiting
from chalicelib.service.context import Service
from chalicelib.service.freezing import announce
from chalicelib.service.requests.commit import commit, known, looked_at

_READING = timedelta(seconds=8)
"""No look begins later than this, since one may take 20 seconds and API Gateway waits for 29."""


class Thaw(NamedTuple):
    """What lifting a freeze sets going."""

    freeze: Freeze | None
    released: list[Summary]
    unchecked: tuple[str, ...] = ()

    @property
    def plan_id(self) -> str:
        each = [(one.status.endpoint, one.status.desired_revision, one.due) for one in self.released]
        return digest([self.freeze and self.freeze.model_dump(mode="json"), each])

    def confirm(self, expected: str | None) -> None:
        if expected not in (None, self.plan_id):
            raise PlanChanged


def freeze_one(service: Service, name: str, freeze: Freeze, actor: str) -> State:
    """A freeze reads nothing from AWS, so that it works when AWS does not."""
    return commit(service, name, lambda state: control.freeze(known(state), freeze, actor, service.now()))


def freeze_all(service: Service, freeze: Freeze, actor: str) -> Freeze | None:
    """Gives the freeze that is in force now, which is an earlier one if that lasts longer."""
    now = service.now()
    old, new = service.shared.change(lambda shared: shared.but(freeze=in_force(now, freeze, shared.freeze)))
    if new != old:
        announce(service, freeze, actor, "sagekeeper unfreeze --all")
    return new.freeze


def unfreeze_one(
    service: Service, name: str, actor: str, expected_plan: str | None = None, *, dry_run: bool = False
) -> Thaw:
    thaws = []

    def edit(state: State) -> State:
        now, frozen = service.now(), looked_at(service, known(state))
        own, shared = in_force(now, frozen.controls.freeze), in_force(now, service.shared.load().freeze)
        unchecked = (frozen.name,) if frozen.last_look.unknown else ()
        thaws.append(Thaw(own, _stopped(service, frozen) if own and not shared else [], unchecked))
        thaws[-1].confirm(expected_plan)
        return looked_at(service, control.freeze(frozen, None, actor, now))

    edit(service.states.load(name)) if dry_run else commit(service, name, edit)
    return thaws[-1]


def unfreeze_all(
    service: Service, actor: str, expected_plan: str | None = None, *, dry_run: bool = False
) -> Thaw:
    thaw = _behind_shared_freeze(service)
    thaw.confirm(expected_plan)
    if not dry_run:
        old, _ = service.shared.change(lambda shared: shared.but(freeze=None))
        if old.freeze:
            announce(service, None, actor, "sagekeeper status")
        service.hint(*(summary.status.endpoint for summary in thaw.released), lane=Lane.URGENT)
    return thaw


def _behind_shared_freeze(service: Service) -> Thaw:
    """An approval may be newer than an endpoint's last look, so each is read again while there is time."""
    now, released, unchecked = service.now(), [], []
    freeze = in_force(now, service.shared.load().freeze)
    for summary in list(service.states.summaries()) if freeze else ():
        status, late = summary.status, service.now() > now + _READING
        if status.mode is not Mode.MANAGE or in_force(now, status.freeze):
            continue
        if late:
            unchecked.append(status.endpoint)
        if (
            not late
            or status.waiting is Waiting.FROZEN
            or (status.rollout and not status.rollout.finished_at)
        ):
            state = service.states.load(status.endpoint)
            state = state if late else looked_at(service, state)
            unchecked += [state.name] if state.last_look.unknown and not late else []
            released += _stopped(service, state)
    return Thaw(freeze, released, tuple(unchecked))


def _stopped(service: Service, state: State) -> list[Summary]:
    """The endpoint, if a freeze keeps something from happening on it, with what that is."""
    due = state.last_look.due if state.last_look.waiting is Waiting.FROZEN else ()
    running = state.running
    if running and running.ramp and not (running.ending or running.rollout.despite_freeze):
        shares = ", ".join(f"{percent:g}%" for percent in running.ramp.steps)
        due = (
            f"Rollout {running.rollout.id} goes on moving traffic to variant {running.ramp.variant} ({shares})",
            *due,
        )
    waits = due or state.last_look.waiting is Waiting.FROZEN
    return [summary_of(state, service.settings.installation).but(due=due)] if waits else []
