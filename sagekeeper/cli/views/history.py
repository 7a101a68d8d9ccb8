"""An endpoint's history and its good revisions."""

from collections.abc import Sequence

from sagekeeper.cli.outcome import Json
from sagekeeper.cli.terminal import Terminal
from sagekeeper.cli.views.status import STYLES, percentage, when


def show_history(out: Terminal, entries: Sequence[Json]) -> None:
    if not entries:
        out.say("Nothing is on record for that time.")
    for entry in entries:
        by = "" if entry["actor"] == "sagekeeper" else f"  by {entry['actor']}"
        out.say(
            (when(entry["at"]), "dim"),
            "  ",
            (f"{entry['endpoint']}: " if "endpoint" in entry else "", "bold"),
            (entry["message"], STYLES.get(entry["outcome"], "")),
            (by, "dim"),
        )
        for line in [*entry["details"], *([f"Reason: {entry['reason']}"] if entry["reason"] else [])]:
            out.say("    ", line.replace("\n", "\n    "))


def show_served(out: Terminal, served: Json) -> None:
    out.say(served["message"])
    if not served["known"]:
        return
    out.say(f"From {when(served['since'])} until {when(served['until']) if served['until'] else 'now'}")
    if served["released_by"]:
        out.say(
            f"Changed by {served['released_by']}",
            f" in rollout {served['rollout']}" if served["rollout"] else "",
        )
    total = sum(host["weight"] or 0 for host in served["serving"] if not host["shadow"]) or 1
    for host in served["serving"]:
        share = (
            ""
            if host["weight"] is None
            else f"  {'shadow ' * host['shadow']}{percentage(host['weight'] / total)}"
        )
        out.say((host["name"], "bold"), share)
        lines = {
            "Package": host["model_package"],
            "Image": host["image"],
            "Artifact": host["model_data"],
            "Instance type": host["instance_type"],
            "Approved by": host["model_package"] and (host["approved_by"] or "not known"),
            "Note": host["approval_note"],
            "Released by": host["released_by"] or "not known",
        }
        for label, text in lines.items():
            if text:
                out.say(f"    {label}: ", text.replace("\n", "\n    "))


def show_revisions(out: Terminal, revisions: Sequence[Json]) -> None:
    if not revisions:
        out.say("No revision has served yet.")
        return
    rows = (
        [
            revision["id"],
            when(revision["since"]),
            _state(revision),
            _traffic(revision),
            ", ".join(f"{key}: {model}" for key, model in revision["models"].items()),
        ]
        for revision in revisions
    )
    out.table(["REVISION", "SINCE", "STATE", "TRAFFIC", "MODELS"], rows)


def _state(revision: Json) -> str:
    flags = [flag for flag in ("serving", "blocked") if revision[flag]]
    return ", ".join(flags if revision["readable"] else [*flags, "unreadable"])


def _traffic(revision: Json) -> str:
    """A shadow's share is of the requests that are copied to it, so it is no part of the total."""
    total = sum(revision["weights"].values()) or 1
    return ", ".join(
        f"{name} {kind}{percentage(weight / total)}"
        for kind, field in (("", "weights"), ("shadow ", "shadow_weights"))
        for name, weight in revision[field].items()
    )
