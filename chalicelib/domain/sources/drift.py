"""Findings about sources that no longer hold what was loaded from them."""

from collections import Counter
from collections.abc import Iterator

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.resources.component import ComponentRecord
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.slots import slots_of, sources_in
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Sort, Source, Stored
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.door import place_of
from chalicelib.domain.situation import Situation

_WORDS = {
    Sort.OBJECT: ("The artifact {} was overwritten", "The artifact {} was deleted"),
    Sort.PREFIX: ("The files under {} were changed", "The files under {} were deleted"),
    Sort.IMAGE: ("The tag {} was moved to another image", "The tag {} was deleted"),
    Sort.PACKAGE: (
        "The package {} was created again with another model",
        "The package {} was deleted",
    ),
}


_IN_S3 = "If the bucket keeps versions, delete the newer versions (an upload of the same bytes may get another ETag)"
_PUTTING_BACK = {
    Sort.OBJECT: _IN_S3,
    Sort.PREFIX: _IN_S3,
    Sort.IMAGE: "Give the tag back to the old image",
    Sort.PACKAGE: "Create the package again as it was",
}


def findings(situation: Situation, revision: Revision | None) -> Iterator[Finding]:
    for record in situation.state.serving.loaded if situation.steady else ():
        yield from stale_in(situation, record, revision)


def stale_in(
    situation: Situation, record: ServingRecord | ComponentRecord, revision: Revision | None
) -> Iterator[Finding]:
    if not (record.content and record.loads.versions):
        return
    counts: Counter[str] = Counter()
    slots = {slot.key: slot for slot in slots_of(record.content, revision.slot_keys if revision else {}, {})}
    for slot in slots.values():
        for source in sources_in(slot.build, record.packages):
            path = f"{place_of(slot)}.{source.noun}"
            counts[path] += 1
            path += f"[{counts[path]}]" if counts[path] > 1 else ""
            loaded, stored = record.loads.versions.get(source.key), situation.seen.stored(source)
            if loaded is None or stored is None:
                continue
            if stored.unwatched:
                # Losing sight of it has not put it right.
                yield from (
                    f for f in situation.state.drift.findings if f.path == path and f.kind.needs_restart
                )
            elif stored.version != loaded:
                yield _finding(path, source, loaded, stored)


def _finding(path: str, source: Source, loaded: str, stored: Stored) -> Finding:
    changed, deleted = _WORDS[source.sort]
    message = (changed if stored.version else deleted).format(
        source.address
    ) + " after the endpoint loaded it. "
    if stored.version:
        message += (
            "Running instances keep the old model and the next scale-out may load the new one, so the endpoint "
            f"may serve a mix. {_PUTTING_BACK[source.sort]}, or load what is there everywhere with a restart"
        )
    else:
        message += "Running instances keep serving, but the next scale-out may fail. "
        message += f"{_PUTTING_BACK[source.sort]}, or put it there again and restart"
    inferred = loaded == UNKNOWN_VERSION
    return Finding(
        kind=Kind.STALE_IMAGE if source.sort is Sort.IMAGE else Kind.STALE_ARTIFACT,
        path=path,
        expected=stored.version,
        actual=None if inferred else loaded,
        message=f"{message}. This is inferred; what the endpoint did load is not known"
        if inferred
        else message,
    )
