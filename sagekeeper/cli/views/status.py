"""An endpoint's status, alone or as a row of the fleet."""

import json
from collections.abc import Sequence
from datetime import datetime

from sagekeeper.cli.outcome import Json
from sagekeeper.cli.ranking import notes, severity
from sagekeeper.cli.terminal import Piece, Terminal

STYLES = {
    **dict.fromkeys(["in_sync", "succeeded", "done"], "green"),
    **dict.fromkeys(["drifted", "failed", "rolled_back"], "red"),
    **dict.fromkeys(["unknown", "held", "queued", "running", "cancelled", "superseded"], "yellow"),
}


def word(value: str) -> Piece:
    return value.replace("_", " "), STYLES.get(value, "")


def when(time: str | None) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S}" if time else "never"


def percentage(share: float) -> str:
    return f"{share * 100:.3g}%"


def model(serving: Json) -> str:
    if serving["model_package"]:
        return str(serving["model_package"].rpartition(":model-package/")[2])
    image = (serving["image"] or "").rpartition("/")[2]
    return " ".join(filter(None, [image, serving["model_data"]])) or "-"


def models_of(status: Json) -> str:
    """Short enough for a row: the first model, and how many others there are."""
    names = [name for name in dict.fromkeys(map(model, status["serving"])) if name != "-"]
    if not names:
        return "-"
    what, _, artifact = names[0].partition(" ")
    ending = artifact.rstrip("/").rpartition("/")[2]
    first = _clipped(what, 34) + (f" {_clipped(ending, 22)}" if ending else "")
    return f"{first} (+{len(names) - 1} more)" if names[1:] else first


def _clipped(words: str, longest: int) -> str:
    return words if len(words) <= longest else f"{words[: longest - 9]}…{words[-8:]}"


def show_status(out: Terminal, status: Json) -> None:
    mode = status["mode"] if status["declared"] else "undeclared"
    facts = [
        f"{mode}, config-led" if status["declared"] and status["config_led"] else mode,
        status["revision"] and f"revision {status['revision']}",
        status["endpoint_status"] != "InService" and status["endpoint_status"],
        f"checked {when(status['checked_at'])}",
    ]
    out.say(
        (status["endpoint"], "bold"),
        "  ",
        word(status["sync"]),
        ("  " + " · ".join(filter(None, facts)), "dim"),
    )
    if status["unknown_reason"]:
        out.say("  ", status["unknown_reason"])
    if status["serving"]:
        swapping = any(not stage["component"] for stage in status["stages"])
        headings = ["SERVING", "OF THE OLD FLEET" if swapping else "TRAFFIC", "CAPACITY", "MODEL"]
        out.table(headings, map(_serving_row, status["serving"]), indent=2)
    for stage in status["stages"]:
        what = "Component" if stage["component"] else "The new fleet of"
        out.say(
            f"  {what} {stage['name']} is ",
            (stage["stage"], "yellow"),
            f". {stage['message'] or ''}".rstrip(),
        )
    show_findings(out, status["findings"])
    for why in status["unwatched"]:
        out.say("  ", ("unwatched", "yellow"), ": ", why)
    show_waiting(out, status)
    if status["freeze"] and (status["waiting"] != "frozen" or len(status["freezes"]) > 1):
        show_freeze(out, status)
    if status["muted_until"]:
        out.say(f"  Muted until {when(status['muted_until'])}")
    if pins := status["pins"]:
        way_out = f"  (sagekeeper resume {status['endpoint']}" + (
            " drops them all)" if _pins(pins)[1:] else ")"
        )
        out.say("  Pinned: ", "; ".join(_pins(pins)), (way_out, "dim"))
    if rollout := status["rollout"]:
        out.say(f"  Rollout {rollout['id']} ({rollout['trigger']}): ", word(rollout["status"]))
        for step in rollout["steps"]:
            if step["status"] == "running":
                out.say("    ", step["description"], (f"  {step['note'] or ''}", "dim"))
        if rollout["error"] and rollout["error"] not in (status["waiting_reason"] or ""):
            out.say("    ", rollout["error"])


def show_findings(out: Terminal, findings: Sequence[Json]) -> None:
    for finding in findings:
        out.say("  ", (finding["kind"], "red"), ": ", finding["message"])
        for one in finding["differences"]:
            if one["path"] not in finding["message"]:
                loaded, now = (json.dumps(one[side], ensure_ascii=False) for side in ("actual", "expected"))
                out.say(f"    {one['path']}: loaded {loaded}, now {now}")
        if by := finding["by"]:
            tool = f" with {by['tool']}" if by["tool"] else ""
            out.say((f"    By {by['actor']}{tool}: {by['call']}, {when(by['at'])}", "dim"))


def show_freeze(out: Terminal, status: Json) -> None:
    for freeze in status["freezes"]:
        end = f" until {when(freeze['until'])}" if freeze["until"] else ""
        lift = f"  (sagekeeper unfreeze {'--all' if freeze['everything'] else status['endpoint']})"
        out.say("  ", ("Frozen", "yellow"), f"{end} by {freeze['actor']}: {freeze['reason']}", (lift, "dim"))


def show_waiting(out: Terminal, reply: Json) -> None:
    if reply["waiting"] or reply["waiting_reason"]:
        what = f"Waiting ({reply['waiting']})" if reply["waiting"] else "Waiting"
        out.say("  ", (what, "yellow"), f": {reply['waiting_reason'] or 'see the history'}")
    if reply["blocked"]:
        out.say("  ", blocked_words(reply))
    if reply["waiting"] == "held":
        out.say((f"  To release it: sagekeeper promote {reply['endpoint']}", "dim"))


def blocked_words(reply: Json) -> str:
    how = f"sagekeeper rollout {reply['endpoint']} --retry"
    first = ", once the freeze is lifted" if reply.get("freeze") or reply["waiting"] == "frozen" else ""
    return f"Blocked: {', '.join(reply['blocked'])}. To deploy it all the same{first}: {how}"


def show_fleet(out: Terminal, statuses: Sequence[Json]) -> None:
    if not statuses:
        out.say("No endpoint is known yet. Declare one with: sagekeeper apply FILE")
        return
    out.table(
        ["ENDPOINT", "SYNC", "MODE", "SERVING", "NOTES"], map(_fleet_row, sorted(statuses, key=severity))
    )


def _serving_row(serving: Json) -> list[Piece]:
    share = "" if serving["weight"] is None else percentage(serving["weight"])
    count = "" if serving["count"] is None else f"{serving['count']} x "
    capacity = f"{count}{serving['instance_type'] or ('copy' if serving['component'] else 'instance')}"
    return [serving["name"], f"shadow {share}" if serving["shadow"] else share, capacity, model(serving)]


def _fleet_row(status: Json) -> list[Piece]:
    mode = status["mode"] if status["declared"] else "undeclared"
    return [
        status["endpoint"],
        word(status["sync"]),
        mode,
        models_of(status),
        ", ".join(note.text for note in notes(status)),
    ]


def _pins(pins: Json) -> list[str]:
    lines = [f"{key} = {pinned}" for key, pinned in pins.get("models", {}).items()]
    if "weights" in pins:
        lines.append("weights " + ", ".join(f"{name}={weight:g}" for name, weight in pins["weights"].items()))
    lines += [f"{count} instances of {name}" for name, count in pins.get("counts", {}).items()]
    if "config" in pins:
        lines.append(f"the config of revision {pins['config']}")
    return lines
