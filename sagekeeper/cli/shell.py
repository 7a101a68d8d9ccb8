"""What a command works with, and the options that all commands share."""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chalicelib.version import VERSION
from sagekeeper.cli.api import Api, Transport
from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.terminal import Terminal

if TYPE_CHECKING:
    from chalicelib.platform import Platform

_PANEL = "Connection"

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        help="The API's address; else SAGEKEEPER_URL, else the stack's output.",
        rich_help_panel=_PANEL,
    ),
]
Stack = Annotated[
    str | None,
    typer.Option(
        "--stack", help="The stack's name; else SAGEKEEPER_STACK, else sagekeeper.", rich_help_panel=_PANEL
    ),
]
Profile = Annotated[str | None, typer.Option("--profile", help="The AWS profile.", rich_help_panel=_PANEL)]
Region = Annotated[str | None, typer.Option("--region", help="The AWS region.", rich_help_panel=_PANEL)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_OPTIONS: dict[str, Any] = {
    "as_json": AsJson,
    "url": Url,
    "stack": Stack,
    "profile": Profile,
    "region": Region,
}

LOCAL = ("as_json",)
AWS = ("as_json", "profile", "region")
SERVICE = tuple(_OPTIONS)


@dataclass
class Shell:
    url: str | None = None
    stack: str = "sagekeeper"
    profile: str | None = None
    region: str | None = None
    as_json: bool = False
    transport: Transport | None = None
    platform: "Platform | None" = None
    wait: Callable[[float], None] = field(default=time.sleep)
    target: str | None = None
    """The stack's name in a file of targets."""
    other_version: str | None = None
    """The service's, once it has turned out not to be this command's."""

    def given(self, **options: Any) -> "Shell":
        return replace(self, **{name: value for name, value in options.items() if value})

    @cached_property
    def out(self) -> Terminal:
        return Terminal(as_json=self.as_json)

    @cached_property
    def api(self) -> Api:
        from sagekeeper.cli.connection import connect

        return Api(
            self.transport or connect(self.url, self.stack, self.profile, self.region, self._note_version)
        )

    def _note_version(self, theirs: str) -> None:
        if theirs not in (VERSION, self.other_version):
            self.other_version = theirs
            self.out.warn(
                ("Warning: ", "yellow"),
                self.target or "the stack",
                f" runs {theirs} and this command is {VERSION}. Upgrade the older of the two.",
            )


def command(function: Callable[..., Exit], options: tuple[str, ...]) -> Callable[..., int]:
    """Makes a Typer command of a function that takes a Shell first, adding the shared options."""

    @wraps(function)
    def run(context: typer.Context, **arguments: Any) -> int:
        shell = context.obj.given(**{name: arguments.pop(name) for name in options})
        try:
            return function(shell, **arguments)
        except Failure as failure:
            report(shell.out, failure)
        except KeyError as field:
            if shell.other_version is None:
                raise
            report(shell.out, Failure(f"The reply lacks {field}, since the versions differ.", code="version"))
        return Exit.ERROR

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context),
        *list(inspect.signature(function).parameters.values())[1:],
        *(
            inspect.Parameter(
                name, keyword, annotation=_OPTIONS[name], default=False if name == "as_json" else None
            )
            for name in options
        ),
    ]
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def report(out: Terminal, failure: Failure) -> None:
    error = {"code": failure.code, "message": failure.message, "details": failure.details}
    out.json(failure.beside | {"error": error})
    if "plan" in failure.beside:
        from sagekeeper.cli.views.plan import show_plan

        out.say("This is the plan now:")
        show_plan(out, failure.beside["plan"])
    out.warn(("Error: ", "bold red"), failure.message)
    for detail in failure.details:
        out.warn("  ", located(detail))


def located(detail: dict[str, Any]) -> str:
    """A fault as `file:line: path message`, with whichever of those it has."""
    place = ":".join(str(detail[part]) for part in ("file", "line") if detail.get(part))
    return ": ".join(filter(None, [place, f"{detail['path']} {detail['message']}".strip()]))
