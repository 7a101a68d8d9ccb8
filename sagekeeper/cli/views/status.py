"""An endpoint's status, alone or as a row of the fleet."""

from collections.abc import Sequence
from datetime import datetime

from sagekeeper.cli.outcome import Json, is_open
from sagekeeper.cli.terminal import Piece, Terminal

STYLES = {
    **dict.fromkeys(["in_sync", "succeeded", "done"], "green"),
    **dict.fromkeys(["drifted", "failed", "rolled_back"], "red"),
    **dict.fromkeys(["unknown", "held", "queued", "running", "cancelled", "superseded"], "yellow"),
}

_WORST_FIRST = [
    "missing_endpoint",
    "unhealthy",
    "stale_config",
    "stale_model",
    "rejected_version",
    "missing_config",
    "missing_model",
    "overdue",
    "changed",
]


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


def severity(status: Json) -> tuple[int, bool, bool, str]:
    kinds = [_WORST_FIRST.index(finding["kind"]) for finding in status["findings"]]
    calm = not (status["waiting"] or is_open(status["rollout"]))
    return (
        min(kinds, default=len(_WORST_FIRST)),
        status["sync"] != "unknown",
        calm,
        status["endpoint"].lower(),
    )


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
        out.table(["SERVING", "TRAFFIC", "CAPACITY", "MODEL"], map(_serving_row, status["serving"]), indent=2)
    show_findings(out, status["findings"])
    show_waiting(out, status)
    if status["freeze"] and status["waiting"] != "frozen":
        show_freeze(out, status)
    if status["muted_until"]:
        out.say(f"  Muted until {when(status['muted_until'])}")
    if pins := status["pins"]:
        out.say("  Pinned: ", "; ".join(_pins(pins)), (f"  (sagekeeper resume {status['endpoint']})", "dim"))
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


def show_freeze(out: Terminal, status: Json) -> None:
    freeze = status["freeze"]
    end = f" until {when(freeze['until'])}" if freeze["until"] else ""
    lift = f"  (sagekeeper unfreeze {'--all' if freeze['everything'] else status['endpoint']})"
    out.say("  ", ("Frozen", "yellow"), f"{end} by {freeze['actor']}: {freeze['reason']}", (lift, "dim"))


def show_waiting(out: Terminal, reply: Json) -> None:
    if reply["waiting"] or reply["waiting_reason"]:
        what = f"Waiting ({reply['waiting']})" if reply["waiting"] else "Waiting"
        out.say("  ", (what, "yellow"), f": {reply['waiting_reason'] or 'see the history'}")
    if reply["waiting"] == "held":
        out.say((f"  To release it: sagekeeper promote {reply['endpoint']}", "dim"))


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
    notes = list(dict.fromkeys(finding["kind"] for finding in status["findings"]))
    if status["waiting"]:
        notes.append(f"waiting: {status['waiting']}")
    flags = {"frozen": status["freeze"], "muted": status["muted_until"]}
    notes += [flag for flag, on in flags.items() if on and flag != status["waiting"]]
    if is_open(status["rollout"]):
        notes.append(f"rollout {status['rollout']['id']} {status['rollout']['status']}")
    mode = status["mode"] if status["declared"] else "undeclared"
    return [status["endpoint"], word(status["sync"]), mode, models_of(status), ", ".join(notes)]


def _pins(pins: Json) -> list[str]:
    lines = [f"{key} = {pinned}" for key, pinned in pins.get("models", {}).items()]
    if "weights" in pins:
        lines.append("weights " + ", ".join(f"{name}={weight:g}" for name, weight in pins["weights"].items()))
    if "config" in pins:
        lines.append(f"the config of revision {pins['config']}")
    return lines
