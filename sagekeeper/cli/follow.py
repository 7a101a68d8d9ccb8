"""Follows what the service does after a request, until it is over."""

from collections.abc import Iterator

from sagekeeper.cli.api import at
from sagekeeper.cli.commands.logs import show_why_it_failed
from sagekeeper.cli.outcome import Failure, Json, is_open
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.terminal import text
from sagekeeper.cli.views.status import word

_MARKS = {"done": ("✓", "green"), "failed": ("✗", "red")}
_PASSING = ("unreachable", "gateway", "internal")
_MOST_MISSES = 5


def polls(shell: Shell, path: str) -> Iterator[Json]:
    """Reads the path again and again, more slowly as time goes by, and rides out a few failed reads."""
    pause, misses = 0.25, 0
    while True:
        try:
            reply, misses = shell.api.call("GET", path), 0
        except Failure as failure:
            misses += 1
            if failure.code not in _PASSING or misses > _MOST_MISSES:
                raise
        else:
            yield reply
        shell.wait(pause)
        pause = min(pause * 1.2, 5)


def _remarks(rollout: Json) -> Iterator[tuple[str, str]]:
    """Warnings, and each verdict. The numbers behind one that is still open are in the spinner's line."""
    yield from ((note, "yellow") for note in rollout["notes"] if note.startswith("Warning"))
    for one in rollout["evidence"]:
        if one["verdict"] == "inconclusive":
            way = f"sagekeeper promote {rollout['endpoint']} {rollout['id']}"
            place = one["summary"].partition(",")[0]
            yield f"{place} is inconclusive, and waits for proof. To go on without: {way}", "yellow"
        elif one["verdict"] in ("passed", "promoted", "not_judged") and not _still_watched(rollout, one):
            yield one["summary"], "dim"


def _still_watched(rollout: Json, evidence: Json) -> bool:
    watching = any(
        s["status"] == "running" and s["action"] in ("judge", "bake", "judge_traffic")
        for s in rollout["steps"]
    )
    return watching and evidence["since"] == rollout["evidence"][-1]["since"]


def follow(shell: Shell, name: str, rollout: Json) -> Json:
    """Gives the finished rollout, or the one that took its place."""
    out, told = shell.out, set()
    out.say((f"{name}: rollout {rollout['id']} ({rollout['trigger']})", "bold"))
    try:
        with out.console.status("Queued") as spinner:
            for latest in polls(shell, at(name, "rollouts", rollout["id"])):
                for step in latest["steps"]:
                    if step["status"] in _MARKS and step["description"] not in told:
                        told.add(step["description"])
                        out.say("  ", _MARKS[step["status"]], " ", step["description"])
                    elif step["status"] == "running":
                        spinner.update(text(step["description"], (f"  {step['note'] or ''}", "dim")))
                for line, style in _remarks(latest):
                    if line not in told:
                        told.add(line)
                        out.say("    ", (line, style))
                if not is_open(latest):
                    break
    except KeyboardInterrupt:
        raise Failure(f"Stopped watching. The rollout goes on: sagekeeper status {name}") from None
    if latest["superseded_by"]:
        out.say(f"  Rollout {latest['superseded_by']} has taken its place.")
        return follow(shell, name, shell.api.call("GET", at(name, "rollouts", latest["superseded_by"])))
    ending = latest["error"] or ("" if latest["steps"] else "There was nothing to change.")
    out.say("  Rollout ", word(latest["status"]), f". {ending}".rstrip())
    show_why_it_failed(shell, name, latest)
    return latest
