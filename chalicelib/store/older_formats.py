"""Works out the fields that have been added since an older release stored a state. The first save stores them."""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import pairwise

from chalicelib.aws.copies import FEW
from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import SERVICE, Asker
from chalicelib.core.documents.difference import canonical, short_name
from chalicelib.core.resources.content import renamed
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.slots import Slot, origin_of, sources_in
from chalicelib.core.values import Address, Json, digest
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.revision import NOTHING, Revision, content_id
from chalicelib.domain.state.standing import Bad

ReadRevision = Callable[[Address], Revision | None]


def brought_up_to_date(fields: Json, read: ReadRevision) -> Json:
    if "at_the_door" in fields:
        return fields
    fields = deepcopy(fields)
    if "cut_short" not in fields:
        _from_format_1(fields)
    _from_format_2(fields, read)
    return fields


def _from_format_1(fields: Json) -> None:
    for origin in filter(None, [*map(fields.get, ("active", "held", "cause")), *fields["queue"]]):
        origin["asker"] = Asker.SERVICE if origin["actor"] == SERVICE else Asker.PERSON
    for block in fields.get("blocks", ()):
        block["blame"] = Blame.MODEL if block["doubts"] else Blame.of(block["reason"])
    if ending := fields["run"].get("ending"):
        ending["blame"] = (
            Blame.MODEL if ending["unhealthy"] else Blame.QUOTA if ending["quota"] else Blame.UNKNOWN
        )
    fields["trusted"] = fields.get("promoted", [])
    # What was soaking then goes on soaking.
    fields["verified"] = list(fields["soaks"])
    # An adopted endpoint was listed twice in one moment, and the older of the two was never stored.
    good = fields.get("good", [])
    twins = [
        older
        for newer, older in pairwise(good)
        if older["rollout"] is None and (older["since"], older["uses"]) == (newer["since"], newer["uses"])
    ]
    fields["good"] = [one for one in good if one not in twins]


def _from_format_2(fields: Json, read: ReadRevision) -> None:
    """Trust belonged to whole revisions, and adapters were a part of the config."""
    fields["run"]["start"] = fields["run"].get("ramp_start")
    good = [(one, revision) for one in fields.get("good", ()) if (revision := read(one["document"]))]
    fields["approved"] = {
        slot.origin: _versions_of(slot, revision, one["versions"])
        for one, revision in reversed(good)
        for slot in (revision.slots if one.get("versions") else ())
    }
    known = [revision for _, revision in good]
    known += [
        Revision.model_validate(fields[name])
        for name in ("applied", "target", "unverified")
        if fields.get(name)
    ]
    if declared := fields.get("declared") and Declaration.model_validate(fields["declared"]):
        keys = declared.outline.slot_keys.values() & declared.model_entries.keys()
        known.append(declared.outline.with_builds({key: declared.model(key) for key in keys}))
        for pins in (fields.get("pins"), *fields.get("earlier_pins", {}).values()):
            _pin_own_containers(pins, declared)
    # What is left behind is what should serve: the way back's target, or else what was applied.
    back = fields.get("rollback_to") or (fields.get("unverified") and fields["target"])
    restored = Revision.model_validate(back or fields.get("applied") or NOTHING.model_dump())
    fields["bad"] = [bad for block in fields.get("blocks", ()) for bad in _marks(block, known, restored)]
    for record in filter(None, [fields.get("record"), *fields.get("components", {}).values()]):
        if "InferenceSpecificationName" in json.dumps(record["content"]):
            # Its packages were read for their default specification, and are read again.
            record["packages"] = {}


def _versions_of(slot: Slot, revision: Revision, versions: dict[str, str]) -> dict[str, str]:
    """Which sources are inside a package is not stored, so it gets all of a small revision's."""
    if slot.package and len(revision.slots) <= FEW:
        return versions
    return {one.key: versions[one.key] for one in sources_in(slot.build, {}) if one.key in versions}


def _pin_own_containers(pins: Json | None, declared: Declaration) -> None:
    if not (pins and pins.get("config")):
        return
    config = Revision.model_validate(pins["config"])
    for slot in config.slots:
        if slot.has_own_container and slot.build != declared.outline.builds.get(slot.key):
            pins["models"][slot.key] = {"model": slot.build}


def _marks(block: Json, known: list[Revision], restored: Revision) -> Iterator[Json]:
    """Also gives the block the id that its config has now."""
    blocked = next((one for one in known if _config_id_in_format_2(one) == block.get("config")), None)
    own = [slot for slot in blocked.slots if slot.has_own_container and slot.build] if blocked else []
    new = [slot for slot in own if slot.build != restored.builds.get(slot.key)]
    ids = set(block["models"])
    if blocked and own:
        block["config"], block["models"] = (
            blocked.config_id,
            [*block["models"], *(content_id(s.build or {}) for s in new)],
        )
    if block["cause"] not in ("rolled_back", "unverified") or Blame(block.get("blame", "unknown")).passes:
        return
    names = {slot.origin: describe_model(slot.build) for slot in new}
    for build in (build for one in known for build in one.builds.values() if content_id(build) in ids):
        names[origin_of(build)] = describe_model(build)
    names = {origin: name for origin, name in names.items() if origin not in restored.origins}
    names |= {arn.lower(): short_name(arn) for arn in (*block["doubts"], *ids) if arn.startswith("arn:")}
    for origin, name in names.items():
        yield Bad(
            origin=origin,
            name=name,
            rollout=block["rollout"],
            actor=SERVICE,
            reason=block["reason"],
            rolled_back=block["cause"] == "rolled_back",
            everywhere=bool(block["doubts"]) and block["trigger"] != "rejection",
        ).model_dump(mode="json")


def _config_id_in_format_2(revision: Revision) -> str:
    return digest(canonical(renamed(revision.frame, lambda _, key: key in revision.models or key)))
