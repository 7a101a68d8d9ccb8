"""Works out which revision is wanted, and which should serve while that one cannot."""

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.endpoint import UNHEALTHY
from chalicelib.core.resources.packages import Version, describe_model, package_of
from chalicelib.core.values import Json, Value, sentences
from chalicelib.domain.declaration.revision import NOTHING, Revision, content_id, origin_id
from chalicelib.domain.desired.tracking import (
    NoVersion,
    Passed,
    applied_version,
    candidates,
    is_leaving,
    tracked_keys,
    tracked_package,
    wait_for,
)
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.pins import Pins
from chalicelib.domain.state.state import State
from chalicelib.gates.gate import Wait, Waiting


class Resolution(Value):
    desired: Revision | None = None
    target: Revision | None = None
    """What should be serving now."""
    wait: Wait | None = None
    """Why that is not what is desired."""
    held: Revision | None = None
    """What a promotion would deploy, with the package that waits under each key."""
    held_packages: dict[str, str] = {}
    blocked: tuple[str, ...] = ()
    """The models that a block keeps from serving, and that a retry may deploy."""

    @property
    def reason(self) -> str | None:
        return (self.wait.message or None) if self.wait else None

    def waiting(self, reason: Waiting, message: str | None) -> "Resolution":
        """An earlier reason is still told, and its end still counts."""
        until = self.wait.until if self.wait else None
        return self.but(wait=Wait(reason=reason, message=sentences(message, self.reason) or "", until=until))


def resolve(state: State, seen: Observation) -> Resolution:
    owners = None
    if state.declaration.config_led:
        owners = seen.content(owners_config(state, seen) or "") or (
            state.serving.record.content if state.serving.record else None
        )
        if owners is None or seen.endpoint is None:
            return Resolution()

    def as_far_as(gate: Passed) -> tuple[Revision | None, str | None]:
        try:
            return _led_by(owners, state, _desired(state, state.spec.pins, seen, gate)), None
        except NoVersion as why:
            return None, str(why)

    (desired, why_not), (soaked, _), (allowed, _) = map(as_far_as, Passed)
    meanwhile = allowed or (
        state.applied and state.applied.with_settings_of(_outline(state, state.spec.pins))
    )
    target = meanwhile and _unblocked(meanwhile, state)
    result = Resolution(desired=desired, target=target and _led_by(owners, state, target))
    if desired is None:
        return result.waiting(Waiting.APPROVAL, why_not)
    # A version may be soaking behind an older one that is held or blocked.
    result = _soaking(result, state, seen, desired) if desired != soaked else result
    if soaked and soaked != allowed and not _block_on(soaked, state):
        return _held(result, state, seen, soaked)
    if block := _block_on(soaked or desired, state):
        names = _worth_a_retry(block, soaked or desired, result.target, seen)
        return result.waiting(Waiting.BLOCKED, str(block)).but(blocked=names)
    if result.wait:
        return result
    if result.target is None or result.target.id != desired.id:
        return result.waiting(Waiting.BLOCKED, None)
    reason = _behind_pins(state, seen)
    return result.waiting(Waiting.PINNED, reason) if reason else result


def _block_on(revision: Revision, state: State) -> Block | None:
    return next((block for block in reversed(state.spec.blocks) if block.covers(revision)), None)


def _worth_a_retry(
    block: Block, wanted: Revision, target: Revision | None, seen: Observation
) -> tuple[str, ...]:
    """Empty if a retry comes by itself, would be refused, or would fail in the same way."""
    by_itself = block.cause is Cause.REFUSED or block.retry_at
    broken = block.blame is Blame.MODEL and not block.cause.judged
    if by_itself or broken or (seen.endpoint and seen.endpoint.status in UNHEALTHY):
        return ()
    kept = (target or NOTHING).model_ids
    return tuple(
        dict.fromkeys(describe_model(one) for one in wanted.models.values() if content_id(one) not in kept)
    )


def _held(result: Resolution, state: State, seen: Observation, revision: Revision) -> Resolution:
    new, reasons, packages = revision.new_packages(state.applied), [], {}
    for key in tracked_keys(state, revision):
        for version in candidates(state, key, seen):
            chosen = version.arn in new and version.arn == package_of(revision.models[key])
            if chosen and (wait := wait_for(state, key, version, seen)):
                packages[key] = version.arn
                reasons.append(wait.message)
    return result.waiting(Waiting.HELD, "; ".join(reasons)).but(held=revision, held_packages=packages)


def _soaking(result: Resolution, state: State, seen: Observation, desired: Revision) -> Resolution:
    reasons, ends = [], []
    for key in tracked_keys(state, desired):
        current = None if is_leaving(state, key, seen) else applied_version(state, key)
        newer = [v for v in candidates(state, key, seen) if current is None or v.number > current.number]
        waits = [wait_for(state, key, version, seen) for version in newer]
        reasons += [wait.message for wait in waits[-1:] if wait and wait.reason is Waiting.SOAK]
        ends += [wait.until for wait in waits if wait and wait.until]
    return result.but(
        wait=Wait(reason=Waiting.SOAK, message="; ".join(reasons), until=min(ends, default=None))
    )


def owners_config(state: State, seen: Observation) -> str | None:
    """The name of the config that is the truth for a config-led endpoint."""
    if state.serving.record and state.serving.record.stands_in_for:
        return state.serving.record.stands_in_for
    return seen.endpoint.config if seen.endpoint else None


def newest_approved(state: State, key: str, seen: Observation) -> Version | None:
    track = state.declaration.tracks.get(key)
    versions = candidates(state, key, seen) if track and track.version is None else []
    return versions[-1] if versions else None


def _led_by(owners: Content | None, state: State, revision: Revision) -> Revision:
    """For a config-led endpoint, the owner's config takes the place of a declared one."""
    if owners is None:
        return revision
    return revision.with_contents([owners.but(config=state.spec.pins.traffic_on(owners.config))])


def _outline(state: State, pins: Pins) -> Revision:
    outline = state.declaration.outline
    outline = pins.config.with_settings_of(outline, no_fewer=True) if pins.config else outline
    return outline.but(config=pins.traffic_on(outline.config))


def _desired(state: State, pins: Pins, seen: Observation, gate: Passed = Passed.APPROVAL) -> Revision:
    declaration, outline = state.declaration, _outline(state, pins)
    models: dict[str, Json] = {}
    for key in dict.fromkeys(outline.model_keys.values()):
        if key in pins.models:
            models[key] = pins.models[key].model
            package = package_of(models[key])
            if (
                package
                and seen.lost_approval(package)
                and package.lower() not in (state.applied or NOTHING).packages
            ):
                raise NoVersion(f"{short_name(package)} is pinned, but is no longer approved")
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
        return None if any(block.covers(desired) for block in state.spec.blocks) else desired
    if blocks := _in_the_way(desired, state):
        models = {key: _stand_in(key, model, blocks, state) for key, model in desired.models.items()}
        candidate = desired.but(models=models)
        if _in_the_way(candidate, state):
            candidate = applied.with_settings_of(desired)
        if any(block.came_with == (applied.settings_id, desired.settings_id) for block in blocks):
            candidate = candidate.with_settings_of(applied)
    return _with_unblocked_settings(candidate, state)


def _in_the_way(revision: Revision, state: State) -> list[Block]:
    if state.applied and state.applied.combination_id == revision.combination_id:
        return []
    return [block for block in state.spec.blocks if not block.only_settings and block.covers(revision)]


def _stand_in(key: str, model: Json, blocks: list[Block], state: State) -> Json:
    """The serving model in place of a blocked one, so that a bad model holds up nothing else."""
    applied = state.applied
    if applied is None or key not in applied.models:
        return model
    blamed = {one for block in blocks if block.config in (None, applied.config_id) for one in block.models}
    if content_id(model) in blamed:
        return applied.models[key]
    if origin_id(model) not in blamed:
        return model
    current = None if key in state.spec.pins.models else applied_version(state, key)
    return state.declaration.model(key, current.arn) if current else applied.models[key]


def _with_unblocked_settings(revision: Revision, state: State) -> Revision:
    if state.applied and any(block.only_settings and block.covers(revision) for block in state.spec.blocks):
        return revision.with_settings_of(state.applied)
    return revision


def _behind_pins(state: State, seen: Observation) -> str | None:
    if not (state.spec.pins.models or state.spec.pins.config):
        return None
    try:
        free, desired = _desired(state, Pins(), seen), _desired(state, state.spec.pins, seen)
    except NoVersion:
        return None
    if free.combination_id == desired.combination_id:
        return None
    packages = [package_of(model) for key, model in free.models.items() if model != desired.models.get(key)]
    names = ", ".join(short_name(package) for package in packages if package)
    return f"a pin overrides {names or 'the declaration'}"
