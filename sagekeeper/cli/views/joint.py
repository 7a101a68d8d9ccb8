"""Several stacks' endpoints as one fleet, and a group's versions against them."""

from collections.abc import Sequence

from sagekeeper.cli.outcome import Json
from sagekeeper.cli.place import Place
from sagekeeper.cli.ranking import notes, severity
from sagekeeper.cli.terminal import Piece, Terminal
from sagekeeper.cli.views.status import models_of, show_status, word

_STYLES = {"serving": "green", "bad": "red", "waiting": "yellow", "rolling_out": "yellow", "served": "dim"}


def show_joint_fleet(out: Terminal, fleet: Json, *, in_full: bool) -> None:
    if in_full:
        for status in fleet["items"]:
            out.say((f"In {status['target']}:", "bold"))
            show_status(out, status)
    elif fleet["items"]:
        rows = [
            [
                one["target"],
                one["endpoint"],
                word(one["sync"]),
                models_of(one),
                ", ".join(n.text for n in notes(one)),
            ]
            for one in sorted(fleet["items"], key=severity)
        ]
        out.table(["TARGET", "ENDPOINT", "SYNC", "SERVING", "NOTES"], rows)
    show_targets(out, fleet["targets"])


def show_versions(out: Terminal, table: Json) -> None:
    names = ["/".join(filter(None, [one["target"], one["endpoint"]])) for one in table["endpoints"]]
    if table["items"]:
        rows = ([str(row["version"]), *(_cell(row, cell) for cell in row["cells"])] for row in table["items"])
        out.table(["VERSION", *names], rows)
    for row in table["items"]:
        for name, cell in zip(names, row["cells"], strict=True):
            if cell and cell["state"] in ("waiting", "bad", "cancelled"):
                who = f" (said by {cell['actor']})" if cell["actor"] else ""
                out.say((f"{row['version']} on {name}: ", "bold"), cell["reason"], who)
    for name, one in zip(names, table["endpoints"], strict=True):
        if one["unknown_reason"]:
            out.say((f"{name} may have changed since: ", "yellow"), one["unknown_reason"])
    show_targets(out, table["targets"])


def show_targets(out: Terminal, targets: Sequence[Json]) -> None:
    for one in targets:
        if one["error"]:
            out.say((f"{one['name']} did not answer: ", "bold red"), one["error"]["message"])
        elif one["account"]:
            start = f"{one['name']} is in" if one["name"] else "In"
            out.say((f"{start} {Place(one['account'], one['region'])}", "dim"))


def _cell(row: Json, cell: Json | None) -> Piece:
    if cell is None:
        return "-"
    words = cell["state"].replace("_", " ") + (f": {cell['waiting']}" if cell["waiting"] else "")
    words += ", and serving" if cell["state"] == "bad" and cell["serving"] else ""
    words += f" (as {cell['version']})" if cell["version"] != row["version"] else ""
    return words, _STYLES.get(cell["state"], "")
