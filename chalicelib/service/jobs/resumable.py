"""Runs long work in small pieces, going on by cursor when an invocation's time runs short."""

from collections.abc import Callable
from typing import Self

from pydantic import BaseModel, ConfigDict

from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Job


class Resumable(BaseModel):
    """Its fields are all that it knows, so that it can be stored between any two pieces."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    @classmethod
    def begin(cls, service: Service, job: Job) -> Self:
        raise NotImplementedError

    def proceed(self, service: Service) -> bool:
        """Does the next piece, and says whether there is more."""
        raise NotImplementedError


def run(service: Service, job: Job, kind: type[Resumable], has_time: Callable[[], bool]) -> None:
    if job.cursor is None:
        work = kind.begin(service, job)
    elif parked := service.records.parked(job.cursor):
        work = kind.model_validate_json(parked)
    else:
        log.warning("Dropped a job whose progress has expired", job=job.kind)
        return
    while work.proceed(service):
        if not has_time():
            service.send(job.but(cursor=service.records.park(work.model_dump_json(), service.now())))
            return
