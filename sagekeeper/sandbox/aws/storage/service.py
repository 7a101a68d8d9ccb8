"""Puts together the services that SageMaker itself calls when it starts a container."""

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.moto_backends import MotoBackends
from sagekeeper.sandbox.aws.storage.ecr import Ecr
from sagekeeper.sandbox.aws.storage.logs import Logs
from sagekeeper.sandbox.aws.storage.s3 import S3


class Storage:
    def __init__(self, account: Account, moto: MotoBackends) -> None:
        self.s3 = S3(account, moto)
        self.ecr = Ecr(account.clock)
        self.logs = Logs(account.clock)
