"""Which version of a package group a tracked model takes."""

from enum import IntEnum

from chalicelib.core.changes.rollout import Trigger
from chalicelib.core.resources.packages import Version, in_group, package_of, version_number
from chalicelib.core.resources.sources import Sort
from chalicelib.domain.declaration.revision import Revision, content_id, origin_id
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.state import State
from chalicelib.gates import version_wait
from chalicelib.gates.gate import Candidate, Wait, Waiting


class Passed(IntEnum):
    """How far a version has come towards being deployed."""

    APPROVAL = 0
    SOAK = 1
    """It is at the life-cycle stage asked for, and has served on the endpoint that comes before."""
    HOLD = 2
    """No person needs to promote it, or one has."""


class NoVersion(Exception):
    pass


def tracked_package(state: State, key: str, seen: Observation, at_least: Passed) -> str:
    track = state.declaration.tracks[key]
    current = applied_version(state, key)
    if current and current.number == track.version:
        return current.arn
    floor = current.number if current and track.version is None else 0
    passing = [v for v in candidates(state, key, seen) if _passed(wait_for(state, key, v, seen)) >= at_least]
    newer = [version for version in passing if version.number > floor]
    leaving = is_leaving(state, key, seen)
    if newer and not (leaving and _blocks_on(state, key, newer[-1])):
        return newer[-1].arn
    if track.version is not None:
        raise NoVersion(f"version {track.version} of {track.group} is not approved")
    if current is None:
        raise NoVersion(f"{track.group} has no approved version yet")
    # With nothing good to go back to, another version may take a rejected one's place, through every gate.
    for version in reversed(passing if leaving else []):
        if _was_rewritten(state, version, seen):
            continue
        blocks = _blocks_on(state, key, version)
        # After a retreat that has ended, the version that it wanted shows as blocked, and no other is tried.
        if any(map(_ends_a_retreat, blocks)) if retreat_has_ended(state) else not blocks:
            return version.arn
    return current.arn


def _was_rewritten(state: State, version: Version, seen: Observation) -> bool:
    """Whether one of its artifacts no longer holds what served here. Nobody has approved the new bytes."""
    package = seen.packages.get(version.arn)
    return any(
        (stored := seen.stored(source))
        and not stored.unwatched
        and good.versions.get(source.key, stored.version) != stored.version
        for source in (package.sources if package else ())
        if source.sort is not Sort.IMAGE
        for good in state.serving.good
    )


def retreat_has_ended(state: State) -> bool:
    """One retreat that failed or was cancelled is enough: trying each older version in turn could go on for hours."""
    since = int(state.serving.good[0].rollout or 0) if state.serving.good else 0
    return any(_ends_a_retreat(block) and int(block.rollout) > since for block in state.spec.blocks)


def _ends_a_retreat(block: Block) -> bool:
    return block.trigger is Trigger.REJECTION and block.cause is not Cause.ROLLED_BACK


def is_leaving(state: State, key: str, seen: Observation) -> bool:
    """Whether the version that serves has lost its approval, and the policy is to leave such a version."""
    track, current = state.declaration.tracks[key], applied_version(state, key)
    if current is None or track.version is not None or not state.declaration.rolls_back_rejected:
        return False
    return all(version.number != current.number for version in seen.approved.get(track.group, ()))


def candidates(state: State, key: str, seen: Observation) -> list[Version]:
    """The approved versions that nobody has cancelled, lowest first."""
    track = state.declaration.tracks.get(key)
    approved = seen.approved.get(track.group, ()) if track else ()
    return [
        v
        for v in approved
        if track and track.version in (None, v.number) and v.arn not in state.spec.cancelled
    ]


def wait_for(state: State, key: str, version: Version, seen: Observation) -> Wait | None:
    declaration, track = state.declaration, state.declaration.tracks[key]
    candidate = Candidate(
        version=version,
        stage=track.stage,
        stage_status=track.stage_status,
        after=declaration.after,
        needs_promotion=declaration.holds_approvals and track.version is None,
        released=version.arn in state.controls.promoted or not declaration.manages,
        trusted=version.arn in state.controls.trusted or not declaration.manages,
    )
    return version_wait(candidate, seen.gates, seen.at)


def _passed(wait: Wait | None) -> Passed:
    if wait is None:
        return Passed.HOLD
    return Passed.SOAK if wait.reason is Waiting.HELD else Passed.APPROVAL


def tracked_keys(state: State, revision: Revision) -> list[str]:
    """The keys of its models that follow their group."""
    return [
        key
        for key in revision.models
        if key in state.declaration.tracks and key not in state.spec.pins.models
    ]


def applied_version(state: State, key: str) -> Version | None:
    """The version below which tracking does not go. It is found by group if the key was renamed."""
    track, models = state.declaration.tracks.get(key), state.applied.models if state.applied else {}
    renamed = (model for old, model in models.items() if old not in state.declaration.model_entries)
    for model in [models[key]] if key in models else renamed:
        if track and (package := package_of(model)) and in_group(package, track.group):
            return Version(number=version_number(package) or 0, arn=package)
    return None


def _blocks_on(state: State, key: str, version: Version) -> list[Block]:
    model = state.declaration.model(key, version.arn)
    return [block for block in state.spec.blocks if {content_id(model), origin_id(model)} & set(block.models)]
