"""Works out which revision is wanted, and which should serve while that one cannot."""

from functools import reduce
from operator import or_

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.documents.difference import short_name
from chalicelib.core.documents.normal_form import containers
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.endpoint import UNHEALTHY
from chalicelib.core.resources.packages import (
    Version,
    artifact_of,
    describe_model,
    package_of,
    version_number,
)
from chalicelib.core.resources.slots import Slot
from chalicelib.core.values import Value, sentences
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import NOTHING, Revision, content_id
from chalicelib.domain.desired.meanwhile import loadable
from chalicelib.domain.desired.tracking import (
    NoVersion,
    Passed,
    applied_version,
    build_of,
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

_MOST_REASONS = 5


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
    stopped: tuple[door.Objection, ...] = ()
    """What waits at the door."""

    @property
    def reason(self) -> str | None:
        return (self.wait.message or None) if self.wait else None

    def waiting(self, reason: Waiting, message: str | None) -> "Resolution":
        """An earlier reason is still told, and its end still counts."""
        until = self.wait.until if self.wait else None
        return self.but(wait=Wait(reason=reason, message=sentences(message, self.reason) or "", until=until))


def resolve(state: State, seen: Observation, asked: Scope | None = None) -> Resolution:
    """What a person has asked for, now or in a rollout that is open, may pass where nothing else would."""
    owners = None
    if state.declaration.config_led:
        owners = seen.content(owners_config(state, seen) or "") or (
            state.serving.record.content if state.serving.record else None
        )
        if owners is None or seen.endpoint is None:
            return Resolution()

    def as_far_as(gate: Passed) -> tuple[Revision | None, str | None]:
        revision, why_not = _desired(state, state.spec.pins, seen, gate)
        return revision and state.sealed(_led_by(owners, state, revision)), why_not

    (desired, why_not), (soaked, _), (allowed, _) = map(as_far_as, Passed)
    meanwhile = allowed or (
        state.applied and state.applied.with_settings_of(_outline(state, state.spec.pins))
    )
    scope = reduce(
        or_, (one.scope for one in state.rollouts.open if not one.scope.going_back), asked or Scope()
    )
    target, stopped = loadable(meanwhile, state, seen, scope) if meanwhile else (None, [])
    result = Resolution(
        desired=desired,
        target=target and state.sealed(_led_by(owners, state, target)),
        stopped=tuple(stopped),
    )
    if desired is None or why_not:
        result = result.waiting(Waiting.APPROVAL, why_not)
    if desired is None:
        return result
    # A version may be soaking behind an older one that is held or blocked.
    result = _soaking(result, state, seen, desired) if desired != soaked else result
    wanted = soaked or desired
    bad = [
        one
        for one in state.standing.against(wanted)
        if one.origin not in state.loaded_origins or wanted == target
    ]
    block = _block_on(wanted, state)
    reasons = [one.in_words(serving=one.origin in state.loaded_origins) for one in bad[-_MOST_REASONS:]]
    reasons += [str(block)] if block and all(one.rollout != block.rollout for one in bad) else []
    at_the_door = [one.with_way_out(state.name) for one in stopped if not (one.bad and bad)]
    if soaked and soaked != allowed:
        # A promotion would deploy what is new in it, and leave what is bad or blocked where it is.
        held, kept_out = loadable(soaked, state, seen, scope)
        if held and set(held.new_packages(state.applied)) - set(
            allowed.new_packages(None) if allowed else ()
        ):
            return _held(result, state, seen, state.sealed(held))
        kept_out = [_past_the_hold(one) for one in kept_out if one not in stopped]
        result = result.but(stopped=(*stopped, *kept_out))
        at_the_door += [one.with_way_out(state.name) for one in kept_out if not one.bad]
    if reasons or at_the_door:
        names = _new_in(wanted, result.target) if bad or (block and _is_worth_a_retry(block, seen)) else ()
        why = sentences(*reasons, *dict.fromkeys(at_the_door[:_MOST_REASONS]))
        return result.waiting(Waiting.BLOCKED, why).but(blocked=names)
    if result.wait:
        return result
    if result.target is None or result.target.id != desired.id:
        return result.waiting(Waiting.BLOCKED, None)
    reason = _behind_pins(state, seen)
    return result.waiting(Waiting.PINNED, reason) if reason else result


def _past_the_hold(found: door.Objection) -> door.Objection:
    """A retry would leave the version held. Naming it does not."""
    number = version_number(found.slot.package or "")
    return found._replace(option=f"--model {found.slot.key}={number}") if found.option and number else found


def _block_on(revision: Revision, state: State) -> Block | None:
    return next((block for block in reversed(state.spec.blocks) if block.covers(revision)), None)


def _is_worth_a_retry(block: Block, seen: Observation) -> bool:
    """Not if a retry comes by itself, would be refused, or would fail in the same way."""
    by_itself = block.cause is Cause.REFUSED or block.retry_at
    broken = block.blame is Blame.MODEL and block.cause is Cause.FAILED
    return not (by_itself or broken or (seen.endpoint and seen.endpoint.status in UNHEALTHY))


def _new_in(wanted: Revision, target: Revision | None) -> tuple[str, ...]:
    kept = (target or NOTHING).model_ids
    return tuple(
        dict.fromkeys(describe_model(b) for b in wanted.builds.values() if content_id(b) not in kept)
    )


def wanted_slots(state: State, seen: Observation) -> list[Slot]:
    """Those that may be loaded next and do not serve yet. A look reads their packages and sources too."""
    if not state.declaration.manages:
        return []
    gates = Passed if state.declaration.tracks else [Passed.HOLD]
    slots = (slot for gate in gates for slot in _chosen(state, state.spec.pins, seen, gate)[0])
    known = state.loaded_origins | (state.running.target.origins if state.running else set())
    return list({slot.origin: slot for slot in slots if slot.origin not in known}.values())


def _held(result: Resolution, state: State, seen: Observation, revision: Revision) -> Resolution:
    new, reasons, packages = revision.new_packages(state.applied), [], {}
    for key in tracked_keys(state, revision):
        for version in candidates(state, key, seen):
            chosen = version.arn in new and version.arn == package_of(revision.builds[key])
            if chosen and (wait := wait_for(state, key, version, seen)):
                packages[key] = version.arn
                reasons.append(wait.message)
    return result.waiting(Waiting.HELD, "; ".join(reasons)).but(held=revision, held_packages=packages)


def _soaking(result: Resolution, state: State, seen: Observation, desired: Revision) -> Resolution:
    told: list[Wait] = []
    ends = []
    for key in tracked_keys(state, desired):
        current = None if is_leaving(state, key, seen) else applied_version(state, key)
        newer = [v for v in candidates(state, key, seen) if current is None or v.number > current.number]
        waits = [wait_for(state, key, version, seen) for version in newer]
        told += [wait for wait in waits[-1:] if wait and wait.reason is not Waiting.HELD]
        ends += [wait.until for wait in waits if wait and wait.until]
    reason = Waiting.WINDOW if {wait.reason for wait in told} == {Waiting.WINDOW} else Waiting.SOAK
    message = "; ".join(wait.message for wait in told)
    return result.but(wait=Wait(reason=reason, message=message, until=min(ends, default=None)))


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


def _desired(state: State, pins: Pins, seen: Observation, gate: Passed) -> tuple[Revision | None, str | None]:
    """A component that has no version to take stays as it is, so that it holds up no other. Also says why."""
    outline, (slots, lacking) = _outline(state, pins), _chosen(state, pins, seen, gate)
    for slot in slots:
        if slot.has_own_container and slot.package and not artifact_of(containers(slot.build or {})[0]):
            lacking[slot.key] = (
                f"{short_name(slot.package)} names no artifact for the adapter {slot.host} yet"
            )
    revision = outline.with_builds({slot.key: slot.build for slot in slots if slot.build})
    if not lacking:
        return revision, None
    waiting = [slot for slot in outline.slots if slot.key in lacking]
    why = "; ".join(list(lacking.values())[:_MOST_REASONS])
    if state.applied is None or not all(slot.in_component for slot in waiting):
        return None, why
    return revision.with_hosts_of(state.applied, {slot.host for slot in waiting}), why


def _chosen(state: State, pins: Pins, seen: Observation, gate: Passed) -> tuple[list[Slot], dict[str, str]]:
    """A slot for each key with the build that it should have; and for each key that can have none, the reason."""
    declaration, slots, lacking = state.declaration, [], {}
    for key, slot in {slot.key: slot for slot in _outline(state, pins).slots}.items():
        build = slot.build
        try:
            if key in pins.models:
                build = pins.models[key].model
            elif key in declaration.tracks:
                build = build_of(state, key, tracked_package(state, key, seen, gate), seen)
            elif key in declaration.model_entries:
                build = declaration.model(key)
        except NoVersion as why:
            lacking[key] = str(why)
        else:
            slots += [slot._replace(build=build)] if build else []
    return slots, lacking


def _behind_pins(state: State, seen: Observation) -> str | None:
    if not (state.spec.pins.models or state.spec.pins.config):
        return None
    free, desired = (_desired(state, pins, seen, Passed.APPROVAL)[0] for pins in (Pins(), state.spec.pins))
    if free is None or desired is None or free.combination_id == desired.combination_id:
        return None
    packages = [package_of(model) for key, model in free.builds.items() if model != desired.builds.get(key)]
    names = ", ".join(short_name(package) for package in packages if package)
    return f"a pin overrides {names or 'the declaration'}"
