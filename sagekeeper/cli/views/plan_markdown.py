"""Plans as one pull request comment.

All text from users and from AWS is inside code blocks, where it cannot format, link or mention anyone.
"""

import re
from collections.abc import Sequence

from chalicelib.core.words import counted
from sagekeeper.cli.outcome import Json
from sagekeeper.cli.terminal import text
from sagekeeper.cli.views.changes import Line
from sagekeeper.cli.views.plan import Effect, effect, headline, paragraphs, summary

# GitHub takes 65,536 characters. Counting bytes is safe however it counts, and the rest is for the
# heading, the last line and whatever a workflow adds.
_ROOM = 60_000

# GitHub colours a changed line in a diff only if it begins with "!".
_SIGNS = {"+": "+", "-": "-", "~": "!", "": " "}


def as_markdown(plans: Sequence[Json]) -> str:
    """What is too long first loses its diffs, the longest first, and then its least pressing endpoints."""
    shown = sorted(
        (plan for plan in plans if effect(plan) is not Effect.NONE or _is_partial(plan)),
        key=lambda plan: (not (plan["refusal"] or plan["removes"]), list(Effect).index(effect(plan))),
    )
    sections = [_section(plan, with_changes=True) for plan in shown]
    excess = sum(map(_size, sections)) - _ROOM
    too_long = excess > 0
    for index in sorted(range(len(shown)), key=lambda index: -_size(sections[index])):
        if excess > 0:
            brief = _section(shown[index], with_changes=False)
            excess -= _size(sections[index]) - _size(brief)
            sections[index] = brief
    while excess > 0:
        excess -= _size(sections.pop())
    parts = [f"### {summary(plans)}", *sections]
    if too_long:
        left_out = len(shown) - len(sections)
        cut = f", leaving out {counted(left_out, 'endpoint')}" if left_out else ""
        parts.append(f"Shortened to fit a comment{cut}. `sagekeeper plan` shows it all.")
    return "\n\n".join(parts)


def failure_as_markdown(lines: Sequence[str]) -> str:
    body = "\n".join(_row(Line(words)) for words in lines)
    # A fence can be as long as what it holds, and there are two.
    return "### No plan could be made\n\n" + _fenced(body.encode()[: _ROOM // 3].decode(errors="ignore"))


def _is_partial(plan: Json) -> bool:
    """A reviewer must not take it that nothing changes."""
    return any("not compared" in note for note in plan["notes"])


def _section(plan: Json, *, with_changes: bool) -> str:
    heading = f"#### `{plan['endpoint']}`: {headline(plan)}"
    body = "\n\n".join("\n".join(map(_row, lines)) for lines in paragraphs(plan, with_changes=with_changes))
    return f"{heading}\n\n{_fenced(body)}" if body else heading


def _fenced(body: str) -> str:
    fence = "`" * (max(map(len, re.findall("``+", body)), default=2) + 1)
    return f"{fence}diff\n{body}\n{fence}"


def _row(line: Line) -> str:
    return f"{_SIGNS[line.sign]} " + text(line.words.replace("\n", "\\n")).plain


def _size(section: str) -> int:
    return len(section.encode()) + len("\n\n")
