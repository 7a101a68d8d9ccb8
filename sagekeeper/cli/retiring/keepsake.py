"""The file from which a retired endpoint can be brought back."""

import os
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.domain import adoption
from chalicelib.domain.situation import Situation
from chalicelib.parts import PARTS
from sagekeeper.cli.account.writing import dump
from sagekeeper.cli.outcome import Failure, Json


def heading(endpoint: Endpoint) -> str:
    """It names this very endpoint, so that a later run can tell that it is finishing this retirement."""
    return f"# {endpoint.name}, created {endpoint.created.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC, as it was retired.\n"


def was_saved(file: Path, endpoint: Endpoint) -> bool:
    first = _first_line(file)
    if first not in (None, heading(endpoint)):
        raise in_the_way(file)
    return first is not None


def is_about(file: Path, name: str) -> bool:
    """Whether a retirement wrote it for an endpoint of this name, which may be gone by now."""
    return (_first_line(file) or "").lower().startswith(f"# {name.lower()}, ")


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
    exact = status and status["sync"] == "in_sync" and not (status["pins"] or status["waiting"])
    if own and exact and own.get(COMPONENTS, {}).keys() == live.get(COMPONENTS, {}).keys():
        # Scaling and monitors that nobody declared would be lost too.
        document = own | {part.block: live[part.block] for part in PARTS if part.block in live}
        flaw = None
    else:
        strategy = (declared or {}).get("DeploymentConfig")
        document = live | kept | ({"DeploymentConfig": strategy} if strategy else {})
    # A hold or a soak would keep it from coming back.
    policy = {
        k: v
        for k, v in (declared or {}).get("Policy", {}).items()
        if k not in ("OnApproval", "After", "Window")
    }
    return Keepsake(document | {"Policy": policy | {"Mode": "manage"}}, flaw)


def save(file: Path, name: str, endpoint: Endpoint | None, document: Json, declared: Json | None) -> None:
    first = heading(endpoint) if endpoint else f"# {name}, as it was declared.\n"
    text = f"{first}# To bring it back: sagekeeper apply FILE\n{dump(document)}"
    if declared and declared != document:
        text += "\n# Its declaration was:\n" + "".join(
            f"#   {line}\n" for line in dump(declared).splitlines()
        )
    try:
        # It holds the containers' environment, so only its owner may read it.
        with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(text.encode())
    except OSError as error:
        raise Failure(f"Nothing was changed, because {file} cannot be written: {error.strerror}.") from None
