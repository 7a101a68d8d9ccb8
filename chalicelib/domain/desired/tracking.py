"""Which version of a package group a tracked model takes."""

from enum import IntEnum

from chalicelib.core.changes.rollout import Scope, Trigger
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.packages import Version, artifact_of, in_group, package_of, version_number
from chalicelib.core.resources.slots import Slot
from chalicelib.core.values import Json
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision, content_id
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.state import State
from chalicelib.gates import version_wait
from chalicelib.gates.gate import Candidate, Wait, Waiting

_NEWER_A_KEY = 5


class Passed(IntEnum):
    """How far a version has come towards being deployed."""

    APPROVAL = 0
    SOAK = 1
    """It is at the life-cycle stage asked for, and has served on the endpoints that come before, and is in its window."""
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
    if newer and not (leaving and _is_ruled_out(state, key, newer[-1], seen)):
        return newer[-1].arn
    if track.version is not None:
        raise NoVersion(f"version {track.version} of {track.group} is not approved")
    if current is None:
        raise NoVersion(f"{track.group} has no approved version yet")
    # With nothing good to go back to, another version may take a rejected one's place, through every gate.
    for version in reversed(passing if leaving else []):
        # One such try is enough, since each older version in turn could go on for hours. It shows as blocked.
        if tried := _ended_by_rejection(state):
            if any(content_id(build_of(state, key, version.arn, seen)) in block.models for block in tried):
                return version.arn
        elif not _is_ruled_out(state, key, version, seen):
            return version.arn
    return current.arn


def way_back_was_cancelled(state: State) -> bool:
    """Then what serves stays, until another rollout has succeeded or a person retries."""
    return any(block.cause is Cause.CANCELLED and block.scope.going_back for block in _recent_blocks(state))


def _ended_by_rejection(state: State) -> list[Block]:
    return [block for block in _recent_blocks(state) if block.trigger is Trigger.REJECTION]


def _recent_blocks(state: State) -> list[Block]:
    since = int(state.serving.good[0].rollout or 0) if state.serving.good else 0
    return [block for block in state.spec.blocks if int(block.rollout) > since]


def build_of(state: State, key: str, package: str, seen: Observation) -> Json:
    """What a slot loads for a version. An adapter is given the artifact, since AWS takes no package for one."""
    build = state.declaration.model(key, package)
    if key in state.declaration.own_containers:
        builds = (one.builds.get(key) for one in (state.applied, state.heading_for) if one)
        known = (artifact_of(one["PrimaryContainer"]) for one in builds if one and package_of(one) == package)
        found = seen.packages.get(package)
        if artifact := found.model_data if found else next(known, None):
            build["PrimaryContainer"]["ArtifactUrl"] = artifact
    return build


def off_stage(state: State, seen: Observation) -> dict[str, str]:
    """The versions that are at another stage than is tracked. One that has gone on to production has lost nothing."""
    return {
        version.arn.lower(): version.stage
        for key, track in state.declaration.tracks.items()
        if track.stage and track.version is None and key not in state.spec.pins.models
        for version in seen.approved.get(track.group, ())
        if version.stage and version.stage != track.stage and not version.stage.lower().startswith("prod")
    }


def is_leaving(state: State, key: str, seen: Observation) -> bool:
    """Whether the version that serves has lost its approval, and the policy is to leave such a version."""
    track, current = state.declaration.tracks[key], applied_version(state, key)
    if current is None or track.version is not None or not state.declaration.rolls_back_rejected:
        return False
    listed = any(version.number == current.number for version in seen.approved.get(track.group, ()))
    return not listed or current.arn.lower() in seen.off_stage


def candidates(state: State, key: str, seen: Observation) -> list[Version]:
    """The approved versions that nobody has cancelled, lowest first."""
    track = state.declaration.tracks.get(key)
    approved = seen.approved.get(track.group, ()) if track else ()
    return [
        v
        for v in approved
        if track and track.version in (None, v.number) and v.arn not in state.spec.cancelled
    ]


def passed_over(state: State, package: str) -> str:
    """What to say of a version whose rollout was cancelled."""
    key = next(
        (key for key, track in state.declaration.tracks.items() if in_group(package, track.group)), "KEY"
    )
    command = f"sagekeeper rollout {state.name} --model {key}={version_number(package)}"
    return f"{short_name(package)} was cancelled, and is passed over. To deploy it all the same: {command}"


def wait_for(state: State, key: str, version: Version, seen: Observation) -> Wait | None:
    declaration, track = state.declaration, state.declaration.tracks[key]
    candidate = Candidate(
        version=version,
        stage=track.stage,
        stage_status=track.stage_status,
        after=declaration.after,
        window=declaration.window if _keeps_to_the_window(state, key, version, seen) else None,
        started=bool(state.running and version.arn.lower() in state.running.target.origins),
        needs_promotion=declaration.holds_approvals and track.version is None,
        released=version.arn in state.controls.promoted or not declaration.manages,
        trusted=version.arn in state.controls.trusted or not declaration.manages,
    )
    if (
        state.applied is None
        and state.serving.good
        and candidate.name in state.serving.good[0].models.values()
    ):
        # It served last before its declaration was removed, so it has passed these already.
        candidate = candidate.but(after=(), window=None, needs_promotion=False)
    return version_wait(candidate, seen.gates, seen.at)


def newer_versions(state: State, seen: Observation) -> list[tuple[str, Version]]:
    """For each tracked key, the newest few that it has not taken, newest first."""
    found = []
    for key, track in state.declaration.tracks.items():
        current = None if is_leaving(state, key, seen) else applied_version(state, key)
        floor = current.number if current and track.version is None else 0
        newer = [
            v
            for v in candidates(state, key, seen)
            if v.number > floor and not (current and v.arn == current.arn)
        ]
        found += [(key, version) for version in reversed(newer[-_NEWER_A_KEY:])]
    return found


def _keeps_to_the_window(state: State, key: str, version: Version, seen: Observation) -> bool:
    """Not what a person chose, nor an endpoint's first version. One that is bad here has a better reason to wait."""
    chosen = (
        state.declaration.tracks[key].version is not None or version.arn.lower() in state.promotion.asked_for
    )
    if state.declaration.window is None or chosen or seen.endpoint is None:
        return False
    return not _is_ruled_out(state, key, version, seen)


def _passed(wait: Wait | None) -> Passed:
    if wait is None:
        return Passed.HOLD
    return Passed.SOAK if wait.reason is Waiting.HELD else Passed.APPROVAL


def tracked_keys(state: State, revision: Revision) -> list[str]:
    """The keys of its models that follow their group."""
    return [
        key
        for key in revision.builds
        if key in state.declaration.tracks and key not in state.spec.pins.models
    ]


def applied_version(state: State, key: str) -> Version | None:
    """The version below which tracking does not go. It is found by group if the key was renamed."""
    track, models = state.declaration.tracks.get(key), state.applied.builds if state.applied else {}
    renamed = (model for old, model in models.items() if old not in state.declaration.model_entries)
    for model in [models[key]] if key in models else renamed:
        if track and (package := package_of(model)) and in_group(package, track.group):
            return Version(number=version_number(package) or 0, arn=package)
    return None


def _is_ruled_out(state: State, key: str, version: Version, seen: Observation) -> bool:
    build = build_of(state, key, version.arn, seen)
    slot = Slot("", "", key, build)
    blocked = any({content_id(build), slot.origin} & set(block.models) for block in state.spec.blocks)
    return blocked or door.objection(state, seen, Scope(), door.Entrant(slot)) is not None
