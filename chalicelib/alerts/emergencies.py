"""What is worth waking somebody for, and when that is over."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.domain.state.state import State


class Emergency(StrEnum):
    DOWN = "down"
    BAD_BUILD = "bad_build"
    SCALING_DETACHED = "scaling_detached"
    BLIND = "blind"


WORDS = {
    Emergency.DOWN: ("The endpoint is down", "The endpoint is no longer reported down"),
    Emergency.BAD_BUILD: ("A bad build serves and cannot be taken off", "No bad build is known to serve"),
    Emergency.SCALING_DETACHED: ("Autoscaling is left detached", "Autoscaling is no longer left detached"),
    Emergency.BLIND: ("sagekeeper cannot see everything", "sagekeeper can see again"),
}
"""For its start and for its end."""


def emergencies(state: State, entries: Sequence[Entry]) -> dict[Emergency, tuple[str, ...]]:
    """Those that stand, with what is known of each. `entries` are the ones since this was last asked."""
    findings, standing = state.drift.findings, {}
    if down := tuple(finding.message for finding in _down(state)):
        standing[Emergency.DOWN] = down
    if detached := tuple(f.message for f in findings if (f.kind, f.expected) == (Kind.UNHEALTHY, "attached")):
        standing[Emergency.SCALING_DETACHED] = detached
    # A bad build is no emergency while the way back works, so it takes a call for help to begin one.
    bad = any(f.kind is Kind.BAD_MODEL and f.key not in state.drift.quiet for f in findings)
    calls = [entry for entry in entries if entry.loud and (bad or entry.action is not Action.FINDING_OPENED)]
    if (calls or Emergency.BAD_BUILD in state.history.paged) and _bad_build_serves(state):
        standing[Emergency.BAD_BUILD] = tuple(line for one in calls for line in (one.message, *one.details))
    return standing


def _down(state: State) -> Iterator[Finding]:
    """Nobody is on call for an endpoint that was never declared, or for what never came up."""
    for finding in state.drift.findings if state.spec.declared else ():
        block, _, _ = finding.path.partition(".")
        failed = finding.kind is Kind.UNHEALTHY and finding.actual in ("Failed", "OutOfService")
        gone = finding.kind is Kind.MISSING_ENDPOINT and bool(state.applied or state.serving.record)
        if finding.key not in state.drift.quiet and (gone or (failed and block in ("Endpoint", COMPONENTS))):
            yield finding


def _bad_build_serves(state: State) -> bool:
    answering = {slot.origin for slot in state.answering}
    marks = state.standing.against(state.applied) if state.applied else ()
    return (
        any(finding.kind in (Kind.BAD_MODEL, Kind.REJECTED_VERSION) for finding in state.drift.findings)
        or any(bad.origin in answering for bad in marks)
        or any(rollout.scope.going_back for rollout in state.rollouts.open)
        or any(block.scope.going_back and block.retry_at for block in state.spec.blocks)
        or bool(state.running and state.running.goes_back)
    )
