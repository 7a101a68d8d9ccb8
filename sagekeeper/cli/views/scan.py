"""The tables that `scan` prints."""

from collections.abc import Sequence

from sagekeeper.cli.outcome import Json
from sagekeeper.cli.ranking import severity
from sagekeeper.cli.terminal import Piece, Terminal
from sagekeeper.cli.views.status import models_of, show_findings, when, word

_MOST_DANGLING_SHOWN = 30


def show_scan(out: Terminal, statuses: Sequence[Json], dangling: Sequence[Json] | None) -> None:
    statuses = sorted(statuses, key=severity)
    if statuses:
        out.table(["ENDPOINT", "STATE", "KIND", "SERVES", "OWNER"], map(_row, statuses))
    for status in statuses:
        if status["findings"] or not status["readable"]:
            out.say()
            out.say((status["endpoint"], "bold"))
            show_findings(out, status["findings"])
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
        f"{len(statuses)} endpoint{'s' * (len(statuses) != 1)}",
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


def _row(status: Json) -> list[Piece]:
    kinds = ", ".join(dict.fromkeys(finding["kind"] for finding in status["findings"]))
    idle = status["readable"] and status["sync"] == "unknown"
    state = (
        (kinds, "red") if kinds else (status["endpoint_status"], "yellow") if idle else word(status["sync"])
    )
    return [status["endpoint"], state, status["kind"] or "-", models_of(status), status["owner"] or "-"]
