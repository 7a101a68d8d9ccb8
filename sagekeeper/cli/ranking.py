"""The order of the fleet and the notes on each row, for the command line and the page alike."""

from typing import NamedTuple

from sagekeeper.cli.outcome import FAILURES, Json, is_open


class Note(NamedTuple):
    text: str
    tone: str


def severity(status: Json) -> tuple[int, bool, bool, bool, str]:
    """Sorts the worst first. A failed rollout comes right after the endpoints that are down."""
    # Most commands rank nothing, and start sooner without pydantic.
    from chalicelib.core.changes.finding import Kind

    kinds = list(Kind)
    # A kind from a newer service counts as the mildest.
    ranks = [
        kinds.index(finding["kind"] if finding["kind"] in kinds else kinds[-1])
        for finding in status["findings"]
    ]
    worst, down = min(ranks, default=len(kinds)), Kind.BAD_MODEL.rank
    if worst > down:
        worst = down + 1 if _failed(status) else worst + 1
    calm = not (status["waiting"] or is_open(status["rollout"]))
    return worst, not status["findings"], status["sync"] != "unknown", calm, status["endpoint"].lower()


def notes(status: Json) -> list[Note]:
    rollout, waiting = status["rollout"], status["waiting"]
    found = [Note(kind, "bad") for kind in dict.fromkeys(finding["kind"] for finding in status["findings"])]
    if waiting:
        found.append(Note(f"waiting: {waiting}", "warn"))
    if status["unwatched"]:
        found.append(Note("artifacts unwatched", "warn"))
    flags = {"frozen": status["freeze"], "pinned": status["pins"], "muted": status["muted_until"]}
    found += [Note(flag, "plain") for flag, on in flags.items() if on and flag != waiting]
    if is_open(rollout):
        unproven = any(one["verdict"] == "inconclusive" for one in rollout["evidence"])
        word, tone = ("inconclusive", "warn") if unproven else (rollout["status"], "busy")
        found.append(Note(f"rollout {rollout['id']} {word}", tone))
    elif _failed(status):
        ending = " and was rolled back" if rollout["status"] == "rolled_back" else ""
        found.insert(0, Note(f"rollout {rollout['id']} failed{ending}", "bad"))
    return found


def _failed(status: Json) -> bool:
    return status["rollout"] is not None and status["rollout"]["status"] in FAILURES
