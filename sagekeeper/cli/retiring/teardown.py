"""Removes what goes with an endpoint, and then the endpoint, in the order that AWS needs.

Each round looks again at what is left, so it does not matter where an earlier run stopped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from chalicelib.aws import components, sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sagemaker import ENDPOINTS, INFERENCE_COMPONENTS
from chalicelib.core.resources.component import base_of
from chalicelib.core.resources.kinds import ResourceType
from chalicelib.domain.observation import Observation
from chalicelib.parts.autoscaling.read import identity, targets
from chalicelib.parts.autoscaling.spec import in_words
from chalicelib.parts.monitors.driver import MonitorsDriver
from chalicelib.parts.monitors.read import SCHEDULES
from chalicelib.platform import Platform
from sagekeeper.cli.account.reading import clients_of
from sagekeeper.cli.outcome import Failure
from sagekeeper.cli.shell import Shell

_POLL = 15
_PATIENCE = timedelta(hours=2)


@dataclass(frozen=True)
class Removal:
    description: str
    call: Callable[[], None]
    busy: str | None = None
    """The status for whose end it must wait."""


def stages(aws: Aws, name: str) -> list[list[Removal]]:
    """Each stage must be gone before the next begins. Empty once nothing is left."""
    client, endpoint = aws.sagemaker, sagemaker.endpoint(aws.sagemaker, name)
    hosted = components.on_endpoint(client, name)
    hosts = Observation(at=aws.clock.now(), endpoint=endpoint, components=hosted).hosts
    schedules = MonitorsDriver().read(aws, name, hosts, lambda _: False)
    if schedules.incomplete:
        raise AwsError(Meaning.UNCERTAIN, "ListMonitoringSchedules", schedules.incomplete)
    endpoint_busy = endpoint.status if endpoint and endpoint.busy else None

    def deletion(of: ResourceType, what: str, its_name: str, busy: str | None) -> Removal:
        return Removal(f"Delete the {what} {its_name}", partial(sagemaker.delete, client, of, its_name), busy)

    def component_stage(adapters: bool) -> list[Removal]:
        return [
            deletion(INFERENCE_COMPONENTS, "component", one.name, one.status if one.busy else endpoint_busy)
            for one in hosted.values()
            if bool(base_of(one.body)) == adapters
        ]

    scaling = [
        Removal(
            f"Remove the autoscaling of {in_words(key)}",
            partial(
                aws.autoscaling.erase, "DeregisterScalableTarget", **identity(name, key, target.dimension)
            ),
        )
        for key, target in targets(aws.autoscaling, name, hosts, aws.clock.now(), lambda _: False).items()
    ]
    monitors = [
        deletion(SCHEDULES, "monitoring schedule", one.name, one.status if one.status == "Pending" else None)
        for one in schedules.items.values()
    ]
    itself = [deletion(ENDPOINTS, "endpoint", endpoint.name, endpoint_busy)] if endpoint else []
    return list(filter(None, [scaling, monitors, component_stage(True), component_stage(False), itself]))


def take_down(shell: Shell, platform: Platform, name: str) -> None:
    deadline, told = platform.clock.now() + _PATIENCE, set()
    while platform.clock.now() < deadline:
        try:
            left = stages(clients_of(platform), name)
            if not left:
                return
            for removal in left[0]:
                if removal.busy is None:
                    removal.call()
                if removal.description not in told:
                    told.add(removal.description)
                    wait = f", once it is no longer {removal.busy}" if removal.busy else ""
                    shell.out.say("  ", removal.description, (wait, "dim"))
        except AwsError as error:
            # A schedule that has just been deleted still holds its endpoint for a moment.
            if not (error.passing or error.meaning is Meaning.BUSY or "MonitoringSchedules" in error.message):
                raise Failure(
                    f"{name} is only partly retired. {error} Mend that, and run this again."
                ) from None
        shell.wait(_POLL)
    raise Failure(f"{name} is only partly retired: AWS is still busy with it. Run this again later.")
