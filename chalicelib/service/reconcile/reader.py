"""How a look gets each kind of thing: straight from AWS, or for a large endpoint from copies that listings vouch for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from chalicelib.aws import components, in_bulk, registry, sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import FEW, Copies
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.aws.sagemaker import MODELS
from chalicelib.aws.sources import read_neighbours, read_sources
from chalicelib.core.resources.component import Component
from chalicelib.core.resources.endpoint import Resource
from chalicelib.core.resources.fingerprint import ABSENT, APPROVED, time_fingerprint
from chalicelib.core.resources.kinds import ResourceType, resource_key
from chalicelib.core.resources.packages import Package, Version, group_arn, group_name
from chalicelib.core.resources.sources import Source, Stored
from chalicelib.core.values import digest

_READS_A_LOOK = 40
_NEIGHBOURS_A_LOOK = 250

Listings = dict[str, tuple[Version, ...]]


class Reader:
    """With `partial`, whatever a rollback can do without may fail, and is noted in `errors`."""

    def __init__(self, aws: Aws, *, partial: bool, hurried: bool) -> None:
        self.aws, self.errors = aws, list[AwsError]()
        self._partial, self._hurried = partial, hurried

    def excuse(self, error: AwsError) -> None:
        """A look that is merely short of time goes on later, unless a rollback is waiting for it."""
        if not self._partial or (isinstance(error, OutOfTime) and not self._hurried):
            raise error
        self.errors.append(error)

    @contextmanager
    def dispensable(self) -> Iterator[None]:
        try:
            yield
        except AwsError as error:
            self.excuse(error)

    def resource(self, of: ResourceType, name: str, recorded: Resource | None) -> Resource | None:
        """For a rollback, the record of what was loaded stands in for a config or model that cannot be read."""
        try:
            return self._resource(of, name)
        except AwsError as error:
            if recorded is None:
                raise
            self.excuse(error)
            return recorded

    def components(self, listed: dict[str, str]) -> dict[str, Component]:
        found = (components.component(self.aws.sagemaker, name) for name in listed)
        return {one.name: one for one in found if one}

    def models(
        self, names: Sequence[str], in_use: Sequence[str], recorded: Mapping[str, Resource]
    ) -> dict[str, Resource | None]:
        return {name: self.resource(MODELS, name, recorded.get(name)) for name in names}

    def approved(self, groups: Collection[str], also: Collection[str]) -> Listings:
        """The approved versions of these groups, and of those in `also` if that costs no more."""
        return {group: registry.approved_versions(self.aws.sagemaker, group) for group in groups}

    def packages(self, arns: Collection[str], listings: Listings) -> dict[str, Package | None]:
        return {arn: registry.package(self.aws.sagemaker, arn, self.aws.account) for arn in arns}

    def sources(self, users: Mapping[Source, Sequence[str]]) -> dict[str, Stored]:
        """`users` has for each source something that changes whenever it may have been loaded again."""
        return read_sources(self.aws, users)

    def _resource(self, of: ResourceType, name: str) -> Resource | None:
        return sagemaker.resource(self.aws.sagemaker, of, name)


class CachedReader(Reader):
    def __init__(self, first: Reader, copies: Copies) -> None:
        super().__init__(replace(first.aws, copies=copies), partial=first._partial, hurried=copies.quick)
        self.errors, self._copies, self._marks = first.errors, copies, dict[str, str]()
        copies.open()

    def components(self, listed: dict[str, str]) -> dict[str, Component]:
        return components.described(self.aws.sagemaker, self._copies, listed)

    def models(
        self, names: Sequence[str], in_use: Sequence[str], recorded: Mapping[str, Resource]
    ) -> dict[str, Resource | None]:
        if len(names) > FEW:
            with self.dispensable():
                self._marks = in_bulk.model_marks(self.aws.sagemaker, self._copies, in_use, names)
        if self.errors and not self._marks:
            # Without the listing, there is no time to describe them all before a rollback.
            return {name: recorded.get(name) or self.resource(MODELS, name, None) for name in names}
        return super().models(names, in_use, recorded)

    def approved(self, groups: Collection[str], also: Collection[str]) -> Listings:
        ours = {group.lower() for group in (*groups, *also) if not group.startswith("arn:")}
        found = in_bulk.approved_versions(self.aws.sagemaker, self._copies, ours) if len(ours) > FEW else {}
        for group in groups:
            read = partial(registry.approved_versions, self.aws.sagemaker, group)
            if group.lower() in found:
                found[group] = found[group.lower()]
            elif len(groups) > FEW:
                found[group] = self._copies.listed(resource_key("group", group), tuple[Version, ...], read)
            else:
                found[group] = read()
        return found

    def packages(self, arns: Collection[str], listings: Listings) -> dict[str, Package | None]:
        created = {version.arn: version.created for versions in listings.values() for version in versions}
        gone = {arn for arn in arns if arn not in created and own_group(arn, self.aws.account) in listings}
        found = super().packages(
            [arn for arn in arns if arn not in gone] if len(arns) <= FEW else (), listings
        )
        for arn in (arn for arn in arns if arn not in found):
            key, read = (
                resource_key("package", arn),
                partial(registry.package, self.aws.sagemaker, arn, self.aws.account),
            )
            if arn in created or arn in gone:
                mark = f"{APPROVED} {created[arn]}" if arn in created else ABSENT
                found[arn] = self._copies.described(
                    key, Package | None, read, mark, partial(_package_mark, mark)
                )
            else:
                found[arn] = self._copies.listed(key, Package | None, read)
        return found

    def sources(self, users: Mapping[Source, Sequence[str]]) -> dict[str, Stored]:
        """Each is read when a component that loads it changes, in its daily turn, and once its copy is dropped."""
        copies, marks = self._copies, {source: digest(sorted(names)) for source, names in users.items()}
        unread = [source for source, mark in marks.items() if not copies.has(source.copy_key, mark)]
        found = {} if copies.quick else read_neighbours(self.aws, unread[:_NEIGHBOURS_A_LOOK])
        alone = [source for source in unread if source.key not in found]
        now, later = (
            alone[: FEW if copies.quick else _READS_A_LOOK],
            alone[FEW if copies.quick else _READS_A_LOOK :],
        )
        found |= read_sources(self.aws, now)
        trouble = next((one for one in found.values() if one.passing), None)
        waiting = dict.fromkeys(
            (one.key for one in later), trouble or Stored(unwatched="It has not been read yet", passing=True)
        )

        def copied(source: Source) -> Stored:
            def read() -> Stored:
                return found.get(source.key) or read_sources(self.aws, [source])[source.key]

            mark = marks[source]
            return copies.described(
                source.copy_key, Stored, read, mark, lambda one: "" if one.passing else mark
            )

        result = {source.key: waiting.get(source.key) or copied(source) for source in users}
        if later and not (trouble or copies.quick):
            raise OutOfTime("ListObjectsV2")
        return result

    def _resource(self, of: ResourceType, name: str) -> Resource | None:
        read = partial(sagemaker.resource, self.aws.sagemaker, of, name)
        if of is not MODELS or name not in self._marks:
            return read()
        return self._copies.described(
            resource_key(of.kind, name), Resource | None, read, self._marks[name], _model_mark
        )


def own_group(package: str, account: str) -> str | None:
    group = group_arn(package)
    return group_name(group) if group and group.split(":")[4] == account else None


def _model_mark(model: Resource | None) -> str:
    return time_fingerprint(model.created) if model else ABSENT


def _package_mark(listed: str, package: Package | None) -> str:
    """A specification can be added later, which no listing shows."""
    return (
        "unspecified" if package and package.created and not (package.image or package.additional) else listed
    )
