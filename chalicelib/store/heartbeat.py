"""The time of the last sweep, kept in the table and outside it. A table that is behind has been restored."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.core.values import Value
from chalicelib.platform import log
from chalicelib.store.table import ConditionFailed, Table

if TYPE_CHECKING:
    from types_boto3_ssm import SSMClient

PARAMETERS = "/sagekeeper-heartbeat"


class Beat(Value):
    at: int
    """Seconds since the epoch."""
    restored_at: datetime | None = None


class Heartbeat:
    """Trouble with the copy in SSM stops nothing else."""

    def __init__(self, table: Table, ssm: Callable[[], "SSMClient"], installation: str) -> None:
        self._table = table
        self._connect = ssm
        self._name = f"{PARAMETERS}/{installation}"

    @cached_property
    def _ssm(self) -> "SSMClient":
        return self._connect()

    def inside(self) -> Beat | None:
        item = self._table.get("sweep", "heartbeat")
        return Beat(at=item["beat_at"], restored_at=item.get("restored_at")) if item else None

    def outside(self) -> int:
        try:
            return int(self._ssm.get_parameter(Name=self._name)["Parameter"]["Value"])
        except (BotoCoreError, ClientError, ValueError) as error:
            log.warning("The heartbeat could not be read", error=str(error))
            return 0

    def note(self, at: int, restored_at: datetime | None) -> None:
        item = {"beat_at": at} | ({"restored_at": restored_at.isoformat()} if restored_at else {})
        with suppress(ConditionFailed):
            self._table.put(
                "sweep", "heartbeat", item, "attribute_not_exists(pk) OR beat_at <= :beat", beat=at
            )

    def beat(self, at: datetime, restored_at: datetime | None) -> None:
        """The table goes first, so that it is never behind by itself."""
        self.note(seconds := int(at.timestamp()), restored_at)
        try:
            self._ssm.put_parameter(Name=self._name, Value=str(seconds), Type="String", Overwrite=True)
        except (BotoCoreError, ClientError) as error:
            log.warning("The heartbeat could not be written", error=str(error))
