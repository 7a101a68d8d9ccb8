"""Tags, which no Describe call returns."""

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.paging import page
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.wire import Json, Operations, invalid

_MAX_TAGS = 50


class Tags:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._records: Records[dict[str, str]] = Records(account)
        self.operations: Operations = {
            "AddTags": self._add,
            "ListTags": self._list,
            "DeleteTags": self._delete,
        }

    def of(self, arn: str) -> dict[str, str]:
        return dict(self._records.current(arn) or {})

    def exists(self, arn: str) -> bool:
        return self._records.current(arn) is not None

    def put(self, arn: str, tags: dict[str, str]) -> None:
        self._records.put(arn, tags)

    def forget(self, arn: str) -> None:
        self._records.remove(arn)

    def _add(self, request: Json) -> Json:
        arn = request["ResourceArn"]
        tags = _found(arn, self._records.usable(arn)) | requested_tags(request)
        if sum(not _is_reserved(key) for key in tags) > _MAX_TAGS:
            raise invalid(f"A resource can have at most {_MAX_TAGS} tags.")
        self.put(arn, tags)
        return {"Tags": request["Tags"]}

    def _list(self, request: Json) -> Json:
        tags = _found(request["ResourceArn"], self._records.visible(request["ResourceArn"]))
        items = [{"Key": key, "Value": value} for key, value in tags.items()]
        size = request.get("MaxResults", 100)
        return page(self._account, request, "Tags", items, lambda tag: str(tag["Key"]), size=size)

    def _delete(self, request: Json) -> Json:
        arn, keys = request["ResourceArn"], request["TagKeys"]
        tags = _found(arn, self._records.usable(arn))
        refuse_reserved(keys)
        self.put(arn, {key: value for key, value in tags.items() if key not in keys})
        return {}


def requested_tags(request: Json) -> dict[str, str]:
    tags = _as_map(request.get("Tags", []))
    if len(tags) < len(request.get("Tags", [])):
        raise invalid("Tag keys must be unique.")
    refuse_reserved(list(tags))
    return tags


def take_tags(stored: Json) -> dict[str, str]:
    """Takes the tags out of what is about to be stored, since they are kept apart."""
    return _as_map(stored.pop("Tags", []))


def _as_map(tags: list[Json]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in tags}


def _is_reserved(key: str) -> bool:
    return key.lower().startswith("aws:")


def refuse_reserved(keys: list[str]) -> None:
    if reserved := list(filter(_is_reserved, keys)):
        raise invalid(f"Tag keys that start with aws: are reserved for AWS: {', '.join(reserved)}.")


def _found(arn: str, tags: dict[str, str] | None) -> dict[str, str]:
    if tags is None:
        raise invalid(f"Resource {arn} does not exist.")
    return tags
