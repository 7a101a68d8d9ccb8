"""Which version of a package group a tracked model takes."""

from datetime import datetime, timedelta
from enum import IntEnum

from chalicelib.domain.blocks import Block, Cause
from chalicelib.domain.declaration import Track
from chalicelib.domain.gates import Soak
from chalicelib.domain.observation import Observation
from chalicelib.domain.packages import Version, in_group, package_of, short_name, version_number
from chalicelib.domain.revision import content_mark, origin_mark
from chalicelib.domain.rollout import Trigger
from chalicelib.domain.state import State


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
    passing = [v for v in candidates(state, key, seen) if passed(state, track, v, seen) >= at_least]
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
        # One failed retreat is enough: trying each older version in turn could go on for hours.
        if all(
            b.trigger is Trigger.REJECTION and b.cause is not Cause.ROLLED_BACK
            for b in _blocks_on(state, key, version)
        ):
            return version.arn
    return current.arn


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
        v for v in approved if track and track.version in (None, v.number) and v.arn not in state.cancelled
    ]


def passed(state: State, track: Track, version: Version, seen: Observation) -> Passed:
    if why_soaking(state, track, version, seen):
        return Passed.APPROVAL
    return Passed.SOAK if why_held(state, track, version.arn, seen) else Passed.HOLD


def why_soaking(state: State, track: Track, version: Version, seen: Observation) -> str | None:
    name, after = short_name(version.arn), state.declaration.after
    if not track.accepts(version):
        return f"{name} is not yet at the stage {' '.join(filter(None, [track.stage, track.stage_status]))}"
    if after is None:
        return None
    if seen.gates.upstream is None:
        return f"{name} must first serve on {after.endpoint}, which sagekeeper does not know"
    soak = seen.gates.upstream.get(version.arn.lower())
    if soak and soak.seconds(seen.at) >= after.seconds:
        return None
    if end := soak_end(state, soak):
        return f"{name} is soaking on {after.endpoint} until {end:%Y-%m-%d %H:%M:%S} UTC"
    time = f", for {after.seconds} seconds" if after.seconds else ""
    return f"{name} must first serve on {after.endpoint}, verified and in sync{time}"


def soak_end(state: State, soak: Soak | None) -> datetime | None:
    after = state.declaration.after
    return soak.since + timedelta(seconds=after.seconds) if after and soak and soak.since else None


def why_held(state: State, track: Track, package: str, seen: Observation) -> str | None:
    if package in state.promoted or not state.declaration.manages:
        return None
    suspect = seen.gates.suspects.get(package.lower())
    # Where it failed, it is blocked instead.
    if suspect and suspect.endpoint != state.name:
        return f"{short_name(package)} failed on {suspect.endpoint}, in its rollout {suspect.rollout}"
    holds = state.declaration.holds_approvals and track.version is None
    return f"{short_name(package)} needs a person to promote it" if holds else None


def applied_version(state: State, key: str) -> Version | None:
    """The version below which tracking does not go. It is found by group if the key was renamed."""
    track, models = state.declaration.tracks.get(key), state.applied.models if state.applied else {}
    renamed = [model for old, model in models.items() if old not in state.declaration.model_entries]
    for model in [models[key]] if key in models else renamed:
        if track and (package := package_of(model)) and in_group(package, track.group):
            return Version(number=version_number(package) or 0, arn=package)
    return None


def _blocks_on(state: State, key: str, version: Version) -> list[Block]:
    model = state.declaration.model(key, version.arn)
    return [block for block in state.blocks if {content_mark(model), origin_mark(model)} & set(block.models)]
