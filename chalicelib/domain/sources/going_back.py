"""Keeps a rollback to the bytes that served well. A source that cannot be read stands in nobody's way."""

from collections.abc import Iterator, Mapping

from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Sort, Source, Stored
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.uses import containers_in, contents_of, loaded_by, sources_in


def why_not_loadable(situation: Situation, revision: Revision) -> str | None:
    for container, source, _, stored in _changed(situation, revision):
        if source.sort is Sort.IMAGE:
            if "ModelPackageName" in container:
                return f"its package names the tag {source.address}, which no longer holds the image that served."
        else:
            return _in_words(source, stored)
    return None


def why_not_as_planned(situation: Situation, target: Revision) -> str | None:
    """For a target that is fixed already, and so can no longer be given a digest."""
    return next((_in_words(source, stored) for _, source, _, stored in _changed(situation, target)), None)


def why_not_config(situation: Situation, name: str, loaded: Mapping[str, str]) -> str | None:
    """An owner's config cannot be given a digest, so a tag that has moved rules it out too."""
    for source in sources_in(situation.seen.content(name), situation.seen.packages):
        stored, version = situation.seen.stored(source), loaded.get(source.key)
        if version and stored and not stored.unwatched and stored.version != version:
            return _in_words(source, stored)
    return None


def _in_words(source: Source, stored: Stored) -> str:
    if source.sort is Sort.IMAGE:
        return f"its tag {source.address} no longer holds the image that served."
    noun = "package" if source.sort is Sort.PACKAGE else "artifact"
    return f"its {noun} {source.address} {'was rewritten after it served' if stored.version else 'is gone'}."


def with_recorded_digests(situation: Situation, revision: Revision) -> Revision:
    """Names by its digest each image whose tag has moved since it served."""
    copy = revision.model_copy(deep=True)
    for container, source, version, _ in list(_changed(situation, copy)):
        if source.sort is Sort.IMAGE and "Image" in container and version not in (None, UNKNOWN_VERSION):
            container["Image"] = source.at_digest(str(version))
    return copy


def _changed(situation: Situation, revision: Revision) -> Iterator[tuple[Json, Source, str | None, Stored]]:
    """Each source that going back would load and that is not as it was, with the version that served."""
    serving = situation.state.serving
    for content in contents_of(revision):
        names = content.config.get(COMPONENTS, {})
        if names.keys() <= serving.components.keys() and not situation.unlike_served(content):
            continue
        for model, container in containers_in(content):
            then = (
                one.good.versions
                for one in situation.earlier
                if one.revision
                and _has(one.revision, content.models[model] if model else None, names, container)
            )
            versions = next(then, {})
            for source in loaded_by(container, situation.seen.packages):
                stored, version = situation.seen.stored(source), versions.get(source.key)
                if stored is None or stored.unwatched:
                    continue
                if stored.version != version if version else not (stored.version or stored.place_is_gone):
                    yield container, source, version, stored


def _has(revision: Revision, model: Json | None, components: Json, container: Json) -> bool:
    if model:
        return model in revision.models.values()
    contents = map(revision.component_content, components.keys() & revision.components.keys())
    return any((None, container) in containers_in(content) for content in contents)
