"""The file from which a retired endpoint can be brought back."""

import os
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any, NamedTuple

from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.secrets import secrets_in
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.packages import in_group, version_number
from chalicelib.core.values import digest
from chalicelib.domain import adoption
from chalicelib.domain.situation import Situation
from chalicelib.parts import PARTS
from chalicelib.parts.autoscaling.spec import key_of
from sagekeeper.cli.account.writing import dump
from sagekeeper.cli.files.reader import BRINGS_BACK, read
from sagekeeper.cli.outcome import Failure, Json
from sagekeeper.cli.retiring.git import keep_out_of_git

_SERVED = "# What served, by which retire checks this file: "


def heading(endpoint: Endpoint) -> str:
    """It names this very endpoint, so that a later run can tell that it is finishing this retirement."""
    return f"# {endpoint.name}, created {endpoint.created.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC, as it was retired.\n"


def check_is_about(file: Path, endpoint: Endpoint) -> None:
    """A save that was cut short may have left any part of the heading."""
    if not heading(endpoint).startswith(_first_line(file) or ""):
        raise in_the_way(file)


def is_about(file: Path, name: str) -> bool:
    """Whether a retirement wrote it for an endpoint of this name, which may be gone by now."""
    first, start = _first_line(file), f"# {name.lower()}, "
    return first is not None and start.startswith(first.lower()[: len(start)])


def in_the_way(file: Path) -> Failure:
    return Failure(f"{file} exists, and is about something else. Move it away, or give --save FILE.")


def _first_line(file: Path) -> str | None:
    try:
        with file.open("rb") as stream:
            return stream.readline(1024).decode(errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failure(f"{file} cannot be read: {error.strerror}.") from None


class Keepsake(NamedTuple):
    document: Json
    flaw: str | None
    """Why it would bring back something other than what serves."""


def declaration_for(situation: Situation, declared: Json | None, status: Json | None) -> Keepsake:
    """Its own declaration if that says what serves, since only that has its tracking. Otherwise what is live.

    Raises Unadoptable if there is neither.
    """
    own = declared if declared and "EndpointConfig" in declared else None
    flaw = None
    try:
        live = adoption.adopt(situation, config_led=False).document
        if adoption.is_stale(situation):
            flaw = "the endpoint is stale, and the file would say what its config and models now say"
    except adoption.Unadoptable as why:
        if own is None:
            raise
        live = own
        if status and (status["pins"] or status["waiting"]):
            flaw = f"{str(why).partition('. ')[0]}, and its declaration asks for something else"
    kept = {field: value for field, value in (declared or {}).items() if field in ("Account", "Region")}
    # A hold, a soak or a window keeps a newer version waiting afterwards too.
    follows = status and not status["pins"] and status["waiting"] in (None, "held", "soak", "window")
    exact = status and status["sync"] == "in_sync" and follows
    if own and exact and own.get(COMPONENTS, {}).keys() == live.get(COMPONENTS, {}).keys():
        # Scaling and monitors that nobody declared would be lost too.
        document = own | {part.block: live[part.block] for part in PARTS if part.block in live}
        document |= {"Tags": live["Tags"] | own.get("Tags", {})} if "Tags" in live else {}
        flaw = None
    else:
        strategy = (declared or {}).get("DeploymentConfig")
        document = (
            _tracking(live, own, fixed=not follows)
            | kept
            | ({"DeploymentConfig": strategy} if strategy else {})
        )
    policy = (declared or {}).get("Policy", {})
    return Keepsake(document | {"Policy": policy | {"Mode": "manage"}}, flaw)


def _tracking(live: Json, own: Json | None, *, fixed: bool) -> Json:
    """Each model that follows a group does so again, or stays `fixed` at the version that serves."""
    tracks = [one["Track"] for one in (own or {}).get("Models", {}).values() if "Track" in one]
    models = {}
    for key, model in live.get("Models", {}).items():
        container = dict(model.get("PrimaryContainer", {}))
        package = container.pop("ModelPackageName", "")
        track = next((one for one in tracks if in_group(package, one["ModelPackageGroupName"])), None)
        if package and track:
            rest = {field: value for field, value in model.items() if field != "PrimaryContainer"}
            # Without the version, what a pin or a freeze kept from serving would be what comes back.
            exact = {
                "ModelPackageGroupName": track["ModelPackageGroupName"],
                "Version": version_number(package),
            }
            model = (
                rest
                | {"Track": exact if fixed else track}
                | ({"PrimaryContainer": container} if container else {})
            )
        models[key] = model
    return live | ({"Models": models} if models else {})


def fixed_versions(document: Json) -> Iterator[str]:
    for key, model in document.get("Models", {}).items():
        if version := model.get("Track", {}).get("Version"):
            yield f"{key} comes back fixed at version {version}. To follow approvals again, take Track.Version out."


def marks_of(situation: Situation) -> set[str]:
    """One for the endpoint and one for each component, which changes with what it serves."""
    endpoint, components = situation.seen.endpoint, situation.seen.components
    own = {digest([endpoint.config, endpoint.weights])} if endpoint else set()
    return own | {digest([name, one.loaded_id]) for name, one in components.items()}


class Saved(NamedTuple):
    document: Json
    marks: set[str]


def saved_in(file: Path) -> Saved | None:
    """None unless the file holds a valid declaration. One that was cut short has no marks, which come last."""
    try:
        [declared] = read([file]).declared
        last = file.read_text(encoding="utf-8").splitlines()[-1]
    except (Failure, OSError, ValueError):
        return None
    return Saved(
        declared.document, set(last.removeprefix(_SERVED).split()) if last.startswith(_SERVED) else set()
    )


def brought_up_to_date(saved: Saved, situation: Situation) -> Json:
    """What is live takes the place of what was saved. What has been taken down already stays in the file."""
    old, same = saved.document, marks_of(situation) <= saved.marks
    try:
        new = declaration_for(situation, old, None).document
    except adoption.Unadoptable:
        if same:
            return old
        raise
    document = dict(old if same else new)
    for block in [part.block for part in PARTS] + ([] if same else [COMPONENTS, "Models"]):
        if block in old and (block != "Models" or COMPONENTS in old):
            document[block] = _joined(old[block], new.get(block))
        elif block in new:
            document[block] = new[block]
    return document


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, dict):
        return old | (new or {})
    return list({key_of(entry): entry for entry in [*old, *(new or ())]}.values())


def save(file: Path, name: str, endpoint: Endpoint | None, saved: Saved, declared: Json | None) -> None:
    first = heading(endpoint) if endpoint else f"# {name}, as it was declared.\n"
    remarks = "".join(f"# {one}\n" for one in fixed_versions(saved.document))
    text = f"{first}{BRINGS_BACK}\n{remarks}{dump(saved.document)}"
    if declared and declared != saved.document:
        text += "\n# Its declaration was:\n" + "".join(
            f"#   {line}\n" for line in dump(declared).splitlines()
        )
    text += f"{_SERVED}{' '.join(sorted(saved.marks))}\n"
    try:
        if secrets_in([saved.document, declared]):
            keep_out_of_git(file)
        # It holds the containers' environment, and only its owner may read a temporary file.
        with TemporaryDirectory(dir=file.parent, prefix=".retiring") as folder:
            with NamedTemporaryFile(dir=folder, delete=False) as stream:
                stream.write(text.encode())
                stream.flush()
                os.fsync(stream.fileno())
            Path(stream.name).replace(file)
    except OSError as error:
        raise Failure(
            f"Nothing was taken down, because {file} cannot be written: {error.strerror}."
        ) from None
