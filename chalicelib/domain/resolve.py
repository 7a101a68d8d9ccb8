"""Works out which revision is wanted, and which should serve while that one cannot."""

from datetime import datetime

from chalicelib.domain.blocks import Block
from chalicelib.domain.content import Content
from chalicelib.domain.declaration import Track
from chalicelib.domain.dials import turned
from chalicelib.domain.observation import Observation
from chalicelib.domain.packages import Version, package_of, short_name
from chalicelib.domain.pins import Pins
from chalicelib.domain.revision import Revision, content_mark, origin_mark
from chalicelib.domain.state import State, Waiting
from chalicelib.domain.tracking import (
    NoVersion,
    Passed,
    applied_version,
    candidates,
    is_leaving,
    soak_end,
    tracked_package,
    why_held,
    why_soaking,
)
from chalicelib.domain.values import Json, Value, sentences


class Resolution(Value):
    desired: Revision | None = None
    target: Revision | None = None
    """What should be serving now."""
    waiting: Waiting | None = None
    reason: str | None = None
    held: Revision | None = None
    """What a promotion would deploy, with the package that waits under each key."""
    held_packages: dict[str, str] = {}
    ready_at: datetime | None = None


def resolve(state: State, seen: Observation) -> Resolution:
    owners = None
    if state.declaration.config_led:
        owners = seen.content(owners_config(state, seen) or "") or (
            state.record.content if state.record else None
        )
        if owners is None or seen.endpoint is None:
            return Resolution()

    def as_far_as(gate: Passed) -> tuple[Revision | None, str | None]:
        try:
            return _led_by(owners, state, _desired(state, state.pins, seen, gate)), None
        except NoVersion as why:
            return None, str(why)

    (desired, why_not), (soaked, _), (allowed, _) = map(as_far_as, Passed)
    meanwhile = allowed or (state.applied and state.applied.with_dials_of(_outline(state, state.pins)))
    target = meanwhile and _unblocked(meanwhile, state)
    result = Resolution(desired=desired, target=target and _led_by(owners, state, target))
    if desired is None:
        return result.but(waiting=Waiting.APPROVAL, reason=why_not)
    # A version may be soaking behind an older one that is held or blocked.
    result = _soaking(result, state, seen) if desired != soaked else result
    if soaked and soaked != allowed and not _block_on(soaked, state):
        return _held(result, state, seen, soaked)
    if block := _block_on(soaked or desired, state):
        return result.but(waiting=Waiting.BLOCKED, reason=sentences(str(block), result.reason))
    if result.waiting:
        return result
    if result.target is None or result.target.id != desired.id:
        return result.but(waiting=Waiting.BLOCKED)
    reason = _behind_pins(state, seen)
    return result.but(waiting=Waiting.PINNED, reason=reason) if reason else result


def _block_on(revision: Revision, state: State) -> Block | None:
    return next((block for block in reversed(state.blocks) if block.covers(revision)), None)


def _following(state: State, revision: Revision) -> dict[str, Track]:
    tracks = state.declaration.tracks
    return {key: tracks[key] for key in revision.models if key in tracks and key not in state.pins.models}


def _held(result: Resolution, state: State, seen: Observation, revision: Revision) -> Resolution:
    new, reasons, packages = revision.new_packages(state.applied), [], {}
    for key, track in _following(state, revision).items():
        package = str(package_of(revision.models[key]))
        if package in new and (reason := why_held(state, track, package, seen)):
            packages[key] = package
            reasons.append(reason)
    reason = sentences("; ".join(reasons), result.reason)
    return result.but(waiting=Waiting.HELD, reason=reason, held=revision, held_packages=packages)


def _soaking(result: Resolution, state: State, seen: Observation) -> Resolution:
    assert result.desired is not None
    reasons, ends = [], []
    for key, track in _following(state, result.desired).items():
        current = None if is_leaving(state, key, seen) else applied_version(state, key)
        newer = [v for v in candidates(state, key, seen) if current is None or v.number > current.number]
        reasons += [why_soaking(state, track, version, seen) for version in newer[-1:]]
        ends += [soak_end(state, (seen.gates.upstream or {}).get(version.arn.lower())) for version in newer]
    ready = min((end for end in ends if end and end > seen.at), default=None)
    return result.but(waiting=Waiting.SOAK, reason="; ".join(filter(None, reasons)), ready_at=ready)


def owners_config(state: State, seen: Observation) -> str | None:
    """The name of the config that is the truth for a config-led endpoint."""
    if state.record and state.record.stands_in_for:
        return state.record.stands_in_for
    return seen.endpoint.config if seen.endpoint else None


def newest_approved(state: State, key: str, seen: Observation) -> Version | None:
    track = state.declaration.tracks.get(key)
    versions = candidates(state, key, seen) if track and track.version is None else []
    return versions[-1] if versions else None


def _led_by(owners: Content | None, state: State, revision: Revision) -> Revision:
    """For a config-led endpoint, the owner's config takes the place of a declared one."""
    if owners is None:
        return revision
    return revision.holding([owners.but(config=turned(owners.config, state.pins.weights or {}, {}))])


def _outline(state: State, pins: Pins) -> Revision:
    outline = state.declaration.outline
    outline = pins.config.with_dials_of(outline, no_fewer=True) if pins.config else outline
    return outline.but(config=turned(outline.config, pins.weights or {}, {}))


def _desired(state: State, pins: Pins, seen: Observation, gate: Passed = Passed.APPROVAL) -> Revision:
    declaration, outline = state.declaration, _outline(state, pins)
    models: dict[str, Json] = {}
    for key in dict.fromkeys(outline.slots.values()):
        if key in pins.models:
            models[key] = pins.models[key].model
        elif key in declaration.tracks:
            models[key] = declaration.model(key, tracked_package(state, key, seen, gate))
        elif key in declaration.model_entries:
            models[key] = declaration.model(key)
        elif key in outline.models:
            models[key] = outline.models[key]
    return outline.but(models=models)


def _unblocked(desired: Revision, state: State) -> Revision | None:
    """As much of the desired revision as no block covers."""
    applied, candidate = state.applied, desired
    if applied is None:
        return None if any(block.covers(desired) for block in state.blocks) else desired
    if blocks := _in_the_way(desired, state):
        models = {key: _stand_in(key, model, blocks, state) for key, model in desired.models.items()}
        candidate = desired.but(models=models)
        if _in_the_way(candidate, state):
            candidate = applied.with_dials_of(desired)
        if any(block.came_with == (applied.dials_id, desired.dials_id) for block in blocks):
            candidate = candidate.with_dials_of(applied)
    return _with_free_dials(candidate, state)


def _in_the_way(revision: Revision, state: State) -> list[Block]:
    if state.applied and state.applied.combination_id == revision.combination_id:
        return []
    return [block for block in state.blocks if not block.only_dials and block.covers(revision)]


def _stand_in(key: str, model: Json, blocks: list[Block], state: State) -> Json:
    """The serving model in place of a blocked one, so that a bad model holds up nothing else."""
    applied = state.applied
    if applied is None or key not in applied.models:
        return model
    blamed = {mark for block in blocks if block.config in (None, applied.config_id) for mark in block.models}
    if content_mark(model) in blamed:
        return applied.models[key]
    if origin_mark(model) not in blamed:
        return model
    current = None if key in state.pins.models else applied_version(state, key)
    return state.declaration.model(key, current.arn) if current else applied.models[key]


def _with_free_dials(revision: Revision, state: State) -> Revision:
    if state.applied and any(block.only_dials and block.covers(revision) for block in state.blocks):
        return revision.with_dials_of(state.applied)
    return revision


def _behind_pins(state: State, seen: Observation) -> str | None:
    if not (state.pins.models or state.pins.config):
        return None
    try:
        free, desired = _desired(state, Pins(), seen), _desired(state, state.pins, seen)
    except NoVersion:
        return None
    if free.combination_id == desired.combination_id:
        return None
    packages = [package_of(model) for key, model in free.models.items() if model != desired.models.get(key)]
    names = ", ".join(short_name(package) for package in packages if package)
    return f"a pin overrides {names or 'the declaration'}"
