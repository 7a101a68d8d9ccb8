"""Notes what one look has shown of the versions on their way to this endpoint, and of the stacks that they pass."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.identity import Identity, identity_of
from chalicelib.core.resources.report import Chain, Report
from chalicelib.domain.desired.tracking import newer_versions, wait_for
from chalicelib.domain.drift.tracker import Notice
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.gates import upstream
from chalicelib.gates.gate import After

_MOST_NEWER = 20
_MOST_CHAINS = 20
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)


def with_promotion_noted(situation: Situation) -> State:
    state, seen = situation.state, situation.seen
    newer = {
        version.arn.lower(): wait_for(state, key, version, seen)
        for key, version in newer_versions(state, seen)[:_MOST_NEWER]
    }
    failed = {package.lower() for block in state.spec.blocks for package in block.doubts}
    failed |= {bad.origin for bad in state.standing.bad if bad.origin}
    of_interest = {*newer, *failed, *state.controls.soaks, *state.loaded_origins}
    promotion = state.promotion.waiting(newer).identifying(_identities(situation), of_interest)
    remote = [after for after in state.declaration.after if after.stack]
    chains = {after.key: _chains(situation, after) for after in remote}
    return state.having(promotion.following(chains, _ask_by(situation) if remote else None))


def upstream_notices(situation: Situation) -> Iterator[Notice]:
    """A look that has no answer repeats what was said before, so that it is not said again."""
    state, facts = situation.state, situation.seen.gates
    status = f"sagekeeper status {state.name}"
    for after in state.declaration.after:
        report, prefix = facts.reports.get(after.key), f"upstream {after.key} "
        unknown = (
            isinstance(report, Report) and not report.known
            if after.stack
            else after.key not in facts.upstream
        )
        if unknown and state.applied and state.promotion.newer_versions:
            yield Notice(
                key=f"unknown {after.key}",
                message="New versions wait for an endpoint that is not there",
                details=(
                    f"Policy.After names {after}, which sagekeeper does not know. Declare it, or mend the name.",
                ),
                next_command=status,
            )
        if isinstance(report, Report):
            yield from (one.but(key=prefix + one.key) for one in _from_report(situation, after, report))
            continue
        said = (key for key in state.drift.notices if key.startswith(prefix))
        yield from (Notice(key=key, message="", next_command=status) for key in said)
        if report and f"{prefix}silent" not in state.drift.notices:
            yield Notice(
                key=f"{prefix}silent",
                message=f"New versions wait for the stack {after.stack}",
                details=(f"It {report}.", "Rollbacks and other changes go on, and it is asked again."),
                next_command=status,
            )


def _from_report(situation: Situation, after: After, report: Report) -> Iterator[Notice]:
    state = situation.state
    if loop := upstream.circle(report, situation.seen.gates.place):
        yield Notice(
            key="circle",
            message="Policy.After makes a circle, so no new version will deploy",
            details=(f"{loop}.", "Take After out of one of these declarations."),
            next_command=f"sagekeeper status {state.name}",
        )
    for arn in sorted(state.loaded_origins | (state.running.target.origins if state.running else set())):
        identity = state.promotion.identity(arn)
        if not state.standing.of(arn) and (bad := upstream.failure_of(report, identity)):
            yield Notice(
                key=f"bad {arn}",
                message=f"{short_name(arn)} has turned bad in the stack {after.stack} since it was taken here",
                details=(
                    f"{upstream.failure_in_words(short_name(arn), bad, after)}.",
                    "Nothing was changed here.",
                ),
                next_command=f"sagekeeper status {state.name}",
                loud=True,
            )


def _identities(situation: Situation) -> dict[str, Identity]:
    """What was loaded counts before what the registry holds now."""
    state, seen = situation.state, situation.seen
    packages = {arn: one for arn, one in seen.packages.items() if one} | situation.loaded_packages
    approved = state.standing.approved
    read = {
        arn.lower(): identity_of(arn, one, approved.get(arn.lower(), {})) for arn, one in packages.items()
    }
    # A package that has served and is made again must not inherit the soak of the first.
    past = {
        one.arn for one in state.promotion.identities
    } & state.controls.soaks.keys() - state.loaded_origins
    return {arn: one for arn, one in (seen.gates.identities | read).items() if arn not in past}


def _chains(situation: Situation, after: After) -> tuple[Chain, ...]:
    """One that leads back here is cut, or a circle would make it longer with each look."""
    report, here = situation.seen.gates.reports.get(after.key), situation.seen.gates.place
    if not isinstance(report, Report):
        return situation.state.promotion.comes_after.get(after.key, ())
    chains = ((report.place, *chain) for chain in report.comes_after or [()])
    cut = (chain[: chain.index(here) + 1] if here in chain else chain for chain in chains)
    return tuple(dict.fromkeys(tuple(dict.fromkeys(chain)) for chain in cut))[:_MOST_CHAINS]


def _ask_by(situation: Situation) -> datetime | None:
    """At each sweep while a version waits. One just taken may yet turn bad there, so the asking thins out."""
    state, seen = situation.state, situation.seen
    last = state.rollouts.finished
    age = seen.at - last.finished_at if last and last.finished_at else _DAY
    if age < _HOUR or any(key not in state.spec.pins.models for key, _ in newer_versions(state, seen)):
        return seen.at
    return seen.at + _HOUR if age < _DAY else None
