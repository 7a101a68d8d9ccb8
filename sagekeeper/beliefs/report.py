"""Prints what was believed against what was seen, what AWS filled in, and what is left."""

import json
from collections import Counter, defaultdict

from sagekeeper.beliefs.belief import Belief, Result, Verdict
from sagekeeper.beliefs.cleanup import in_deletion_order
from sagekeeper.beliefs.trial import Trial
from sagekeeper.cli.terminal import Terminal

_NOT_REACHED = Result(Verdict.UNCHECKED, "not reached")
_STYLES = {Verdict.HOLDS: "green", Verdict.WRONG: "bold red", Verdict.UNCHECKED: "yellow"}
_SUBJECTS_NAMED = 2


def results_of(trial: Trial) -> dict[Belief, Result]:
    return {belief: trial.results.get(belief, _NOT_REACHED) for belief in Belief}


def passed(trial: Trial) -> bool:
    checked = all(result.passes for result in results_of(trial).values())
    return checked and not trial.problems and not trial.account.made


def show(terminal: Terminal, trial: Trial, place: str) -> None:
    results = results_of(trial)
    terminal.table(("Filled in", "With", "On"), _filled(trial))
    terminal.say()
    terminal.table(
        ("Result", "Believed", "Seen"),
        [
            ((each.verdict.value, _STYLES[each.verdict]), belief.value, each.seen)
            for belief, each in results.items()
        ],
    )
    terminal.say()
    for remark in trial.notes + trial.problems:
        terminal.say((remark, "yellow"))
    counts = Counter(result.verdict for result in results.values())
    terminal.say(
        f"In {place}: {counts[Verdict.HOLDS]} hold, {counts[Verdict.WRONG]} do not, "
        f"and {counts[Verdict.UNCHECKED]} could not be checked."
    )
    if not trial.account.made:
        terminal.say("Everything that was made is deleted.")
        return
    terminal.say(
        ("These were NOT deleted, and an endpoint costs money until it is. Run, in order:", "bold red")
    )
    for resource in in_deletion_order(trial.account.made):
        terminal.say("  ", resource.deletion_command(trial.account.region))


def _filled(trial: Trial) -> list[tuple[str, str, str]]:
    subjects: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for comparison in trial.comparisons:
        for path, value in comparison.filled.items():
            subjects[path, json.dumps(value, default=str)][comparison.subject] = None
    return [(path, value, _some(list(names))) for (path, value), names in subjects.items()]


def _some(names: list[str]) -> str:
    more = len(names) - _SUBJECTS_NAMED
    return ", ".join(names[:_SUBJECTS_NAMED]) + (f" and {more} more" if more > 0 else "")
