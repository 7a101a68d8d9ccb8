"""The tables that `scan` prints."""

from collections.abc import Sequence

from chalicelib.core.words import counted
from sagekeeper.cli.outcome import Json
from sagekeeper.cli.terminal import Piece, Terminal
from sagekeeper.cli.views.status import models_of, show_findings, when, word

_MOST_DANGLING_SHOWN = 30


def show_scan(out: Terminal, statuses: Sequence[Json], dangling: Sequence[Json] | None) -> None:
    if statuses and "invocations" in statuses[0]:
        _show_usage(out, statuses)
    elif statuses:
        out.table(["ENDPOINT", "STATE", "KIND", "SERVES", "OWNER"], map(_row, statuses))
    for status in statuses:
        if status["findings"] or status["unwatched"] or not status["readable"]:
            out.say()
            out.say((status["endpoint"], "bold"))
            show_findings(out, status["findings"])
            for why in status["unwatched"]:
                out.say("  ", ("unwatched", "yellow"), ": ", why)
            if not status["readable"]:
                out.say("  ", word("unknown"), f": {status['unknown_reason']}")
    if dangling:
        out.say()
        rows = (
            [d["kind"], d["name"], when(d["created"])[:10], d["reason"]]
            for d in dangling[:_MOST_DANGLING_SHOWN]
        )
        out.table(["DANGLING", "NAME", "CREATED", "WHY"], rows)
        if len(dangling) > _MOST_DANGLING_SHOWN:
            out.say(f"and {len(dangling) - _MOST_DANGLING_SHOWN} more, which --json lists")
    counts = [
        counted(len(statuses), "endpoint"),
        f"{sum(bool(s['findings']) for s in statuses)} with findings",
    ]
    if unread := sum(not status["readable"] for status in statuses):
        counts.append(f"{unread} that could not be read")
    out.say()
    out.say(
        (", ".join(counts) + ("" if dangling is None else f"; {len(dangling)} dangling") + ".", "bold"),
        " Nothing was changed.",
    )
    out.say(
        "To write them down as declarations: sagekeeper adopt --all --out DIR"
        if statuses
        else "Is --region right?"
    )


def _show_usage(out: Terminal, statuses: Sequence[Json]) -> None:
    rows = (
        [one["endpoint"], _requests(one["invocations"]), _capacity(one["capacity"]), *_row(one)[1:]]
        for one in statuses
    )
    out.table(["ENDPOINT", "REQUESTS, 14 DAYS", "CAPACITY", "STATE", "KIND", "SERVES", "OWNER"], rows)
    for why in dict.fromkeys(filter(None, (one["invocations_unknown"] for one in statuses))):
        out.say((f"Not known: {why.rstrip('.')}. That does not mean that it is idle.", "yellow"))
    if idle := [one["endpoint"] for one in statuses if one["invocations"] == 0]:
        out.say(f"To see what taking one down would do: sagekeeper retire {idle[0]} --dry-run")


def _requests(count: int | None) -> Piece:
    return ("not known", "yellow") if count is None else f"{count:,}" if count else ("0 (idle)", "red")


def _capacity(capacity: dict[str, int]) -> str:
    each = [
        f"{count} x {kind}" if kind != "serverless" else f"serverless, {count} provisioned" if count else kind
        for kind, count in capacity.items()
    ]
    return ", ".join(each) or "-"


def _row(status: Json) -> list[Piece]:
    kinds = ", ".join(dict.fromkeys(finding["kind"] for finding in status["findings"]))
    idle = status["readable"] and status["sync"] == "unknown"
    state = (
        (kinds, "red") if kinds else (status["endpoint_status"], "yellow") if idle else word(status["sync"])
    )
    return [status["endpoint"], state, status["kind"] or "-", models_of(status), status["owner"] or "-"]
