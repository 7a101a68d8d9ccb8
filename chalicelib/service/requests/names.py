"""Warns of names in a declaration that name nothing. Most may yet come to, and are not refused."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.alerts.alert import DEFAULT_CHANNEL
from chalicelib.aws import registry
from chalicelib.aws.errors import AwsError
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.errors import Fault, Invalid, suggestion
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.situation import Situation
from chalicelib.platform import log
from chalicelib.service.context import Service

_MOST_COMPARED = 2000


def unknown_names(service: Service, situation: Situation) -> Iterator[Fault]:
    declaration, seen = situation.state.declaration, situation.seen

    @cache
    def groups() -> list[str]:
        with service.aws.sagemaker.within(4):
            return registry.group_names(service.aws.sagemaker)

    for key, track in declaration.tracks.items():
        # Another account's groups cannot be listed.
        foreign = track.group.startswith("arn:") and f":{service.settings.account}:" not in track.group
        if not (foreign or seen.approved.get(track.group)):
            block = COMPONENTS if key in declaration.own_containers else "Models"
            path, name = f"{block}.{key}.Track.ModelPackageGroupName", track.group.rpartition("/")[2]
            yield from _unless_among(
                groups, name, path, "which is no package group in this account and region"
            )
    for index, after in enumerate(declaration.after):
        path = (
            f"Policy.After[{index}]"
            if isinstance(declaration.document["Policy"]["After"], list)
            else "Policy.After"
        )
        if after.stack:
            why = "which is not in the stack's parameter UpstreamStacks, so every version waits"
            yield from _unless_among(lambda: service.upstreams.addresses, after.stack, f"{path}.Stack", why)
        elif after.key not in seen.gates.upstream:
            yield from _unless_among(
                lambda: (one.status.endpoint for one in islice(service.states.summaries(), _MOST_COMPARED)),
                after.endpoint,
                f"{path}.EndpointName",
                "which sagekeeper does not know yet, so every version waits",
            )
    if (channel := declaration.slack_channel) != DEFAULT_CHANNEL:
        why = "which has no webhook, so alerts go to the default channel"
        yield from _unless_among(service.slack.channels, channel, "Policy.SlackChannel", why, str)


def check_groups(service: Service, situation: Situation, old: Declaration | None) -> None:
    """An endpoint that serves would go on doing so, and never deploy again."""
    declaration = situation.state.declaration
    before = {track.group for track in old.tracks.values()} if old and old.manages else set()
    new = {key for key, track in declaration.tracks.items() if track.group not in before}
    if new and situation.seen.endpoint and declaration.manages:
        paths = {
            f"{block}.{key}.Track.ModelPackageGroupName" for key in new for block in ("Models", COMPONENTS)
        }
        if faults := [one for one in unknown_names(service, situation) if one.path in paths]:
            raise Invalid("declaration", faults)


def _unless_among(
    names: Callable[[], Iterable[str]], name: str, path: str, why: str, fold: Callable[[str], str] = str.lower
) -> Iterator[Fault]:
    try:
        known = list(names())
    except (AwsError, BotoCoreError, ClientError) as error:
        log.warning("A name could not be checked", path=path, error=str(error))
        return
    if fold(name) not in map(fold, known):
        yield Fault(path=path, message=f"is {name}, {why}{suggestion(name, known)}")
