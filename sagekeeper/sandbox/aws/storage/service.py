"""Puts together the services that SageMaker itself calls when it starts a container."""

from sagekeeper.sandbox.aws.moto_backends import MotoBackends
from sagekeeper.sandbox.aws.storage.ecr import Ecr
from sagekeeper.sandbox.aws.storage.logs import Logs
from sagekeeper.sandbox.aws.storage.s3 import S3
from sagekeeper.sandbox.clock import Clock


class Storage:
    def __init__(self, clock: Clock, moto: MotoBackends) -> None:
        self.s3 = S3(clock, moto)
        self.ecr = Ecr(clock)
        self.logs = Logs(clock)
