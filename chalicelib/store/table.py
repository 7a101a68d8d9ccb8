"""The table, in plain Python values, and texts of any length in it."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from boto3.dynamodb.types import Binary, TypeDeserializer, TypeSerializer

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient, QueryPaginator

Item = dict[str, Any]

FORMAT = 3
"""Every item is stamped with it. It rises with any change to what is stored, which a test watches."""

_LONGEST_PLAIN = 90_000
"""Characters. An item holds 400 KB, and a character takes up to four bytes."""
_LARGEST_PART = 350_000
_SINGLY, _A_TRANSACTION = 25, 100

_serialize = TypeSerializer().serialize
_deserialize = TypeDeserializer().deserialize


class ConditionFailed(Exception):
    def __init__(self, item: Item | None = None) -> None:
        self.item = item or {}


class NewerFormat(Exception):
    def __init__(self, found: int) -> None:
        super().__init__(
            f"The table holds data in format {found}, and this sagekeeper reads formats up to {FORMAT}. "
            "Install the newer release again."
        )


class Table:
    """Reads are strongly consistent unless they say otherwise. `values` are the `:placeholders` of an expression."""

    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name

    def get(self, pk: str, sk: str) -> Item | None:
        reply = self._client.get_item(
            TableName=self._name, Key=_wire({"pk": pk, "sk": sk}), ConsistentRead=True
        )
        return _plain(reply["Item"]) if "Item" in reply else None

    def put(self, pk: str, sk: str, item: Item, condition: str | None = None, **values: Any) -> None:
        """A long text is stored compressed, and read back as it was."""
        long = {k: v for k, v in item.items() if isinstance(v, str) and len(v) > _LONGEST_PLAIN}
        item = item | {name: _packed(text) for name, text in long.items()}
        whole = _wire({"pk": pk, "sk": sk, "data_format": FORMAT, **item})
        try:
            self._client.put_item(TableName=self._name, Item=whole, **_expression(condition, values))
        except self._client.exceptions.ConditionalCheckFailedException:
            raise ConditionFailed from None

    def update(self, pk: str, sk: str, change: str, condition: str | None = None, **values: Any) -> Item:
        try:
            reply = self._client.update_item(
                TableName=self._name,
                Key=_wire({"pk": pk, "sk": sk}),
                UpdateExpression=change,
                ReturnValues="ALL_NEW",
                ReturnValuesOnConditionCheckFailure="ALL_OLD",
                **_expression(condition, values),
            )
        except self._client.exceptions.ConditionalCheckFailedException as error:
            response: Any = error.response
            raise ConditionFailed(_plain(response.get("Item", {}))) from None
        return _plain(reply.get("Attributes", {}))

    def update_each(self, pks: Sequence[str], sk: str, change: str, condition: str, **values: Any) -> None:
        """Updates those that meet the condition. Only a transaction takes many in one call, at twice the price."""
        update = {"TableName": self._name, "UpdateExpression": change, **_expression(condition, values)}
        left, singly = list(pks), list[str]()
        while len(left) > _SINGLY:
            batch, left = left[:_A_TRANSACTION], left[_A_TRANSACTION:]
            items: Any = [{"Update": update | {"Key": _wire({"pk": pk, "sk": sk})}} for pk in batch]
            try:
                self._client.transact_write_items(TransactItems=items)
            except self._client.exceptions.TransactionCanceledException as error:
                response: Any = error.response
                codes = dict(
                    zip(batch, (one.get("Code") for one in response["CancellationReasons"]), strict=True)
                )
                left += [pk for pk, code in codes.items() if code == "None"]
                singly += [pk for pk, code in codes.items() if code not in ("None", "ConditionalCheckFailed")]
        for pk in (*left, *singly):
            with suppress(ConditionFailed):
                self.update(pk, sk, change, condition, **values)

    def delete(self, pk: str, sk: str) -> None:
        self._client.delete_item(TableName=self._name, Key=_wire({"pk": pk, "sk": sk}))

    def between(
        self,
        pk: str,
        first: str,
        last: str,
        *,
        backwards: bool = False,
        page: int = 1000,
        only: str | None = None,
        consistent: bool = True,
    ) -> Iterator[Item]:
        """Items whose sort key lies in this range, ends included."""
        if first > last:
            return
        request: dict[str, Any] = {"ProjectionExpression": f"sk, data_format, {only}"} if only else {}
        pages = self._queries.paginate(
            TableName=self._name,
            KeyConditionExpression="pk = :pk AND sk BETWEEN :first AND :last",
            ExpressionAttributeValues=_wire({":pk": pk, ":first": first, ":last": last}),
            ScanIndexForward=not backwards,
            ConsistentRead=consistent,
            PaginationConfig={"PageSize": page},
            **request,
        )
        for reply in pages:
            yield from map(_plain, reply["Items"])

    @cached_property
    def _queries(self) -> "QueryPaginator":
        return self._client.get_paginator("query")

    def put_text(self, pk: str, sk: str, text: str, expires: datetime | None = None) -> None:
        """For a key that always holds the same text. The first part goes last, so none is read half written."""
        parts = _parts(text)
        for number, part in reversed(list(enumerate(parts))):
            item = {"body": part, "parts": len(parts), "expires": expires and int(expires.timestamp())}
            self.put(pk, f"{sk}#{number}", item)

    def get_text(self, pk: str, sk: str) -> str | None:
        first = self.get(pk, f"{sk}#0")
        if first is None:
            return None
        parts = [first, *(self.get(pk, f"{sk}#{number}") for number in range(1, int(first["parts"])))]
        return "".join(part["body"] for part in parts if part) if all(parts) else None

    def get_short_texts(self, pk: str, sks: Sequence[str]) -> dict[str, str]:
        """Of up to 100, those that one call gives whole."""
        keys = [_wire({"pk": pk, "sk": f"{sk}#0"}) for sk in sks]
        reply = self._client.batch_get_item(RequestItems={self._name: {"Keys": keys, "ConsistentRead": True}})
        items = map(_plain, reply["Responses"].get(self._name, ()))
        return {item["sk"].removesuffix("#0"): item["body"] for item in items if item["parts"] == 1}


def _packed(text: str) -> bytes:
    return zlib.compress(text.encode())


def _parts(text: str) -> list[str]:
    if len(text) <= _LONGEST_PLAIN or len(_packed(text)) <= _LARGEST_PART:
        return [text]
    return [*_parts(text[: len(text) // 2]), *_parts(text[len(text) // 2 :])]


def _expression(condition: str | None, values: Item) -> Item:
    request: Item = {"ConditionExpression": condition} if condition else {}
    if values:
        request["ExpressionAttributeValues"] = _wire({f":{name}": value for name, value in values.items()})
    return request


def _wire(item: Item) -> Item:
    return {name: _serialize(value) for name, value in item.items() if value is not None}


def _plain(item: Item) -> Item:
    plain = {name: _deserialize(value) for name, value in item.items()}
    if plain.get("data_format", FORMAT) > FORMAT:
        raise NewerFormat(int(plain["data_format"]))
    return {
        k: zlib.decompress(vars(v)["value"]).decode() if isinstance(v, Binary) else v
        for k, v in plain.items()
    }
