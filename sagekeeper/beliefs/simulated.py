"""The checks in the sandbox's simulated AWS, without the service. No setting of the environment is read."""

from typing import Any

from sagekeeper.beliefs.account import Account
from sagekeeper.beliefs.trial import Settings, Trial
from sagekeeper.sandbox.aws.account import ACCOUNT, REGION, Caller, user_arn
from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.clock import Clock
from sagekeeper.sandbox.sessions import local_session

SETTINGS = Settings(
    prefix="check",
    role=f"arn:aws:iam::{ACCOUNT}:role/serving",
    image=f"{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/serving:1",
    artifact="s3://models/model.tar.gz",
    bucket="models",
    instance_type="ml.m5.large",
    other_instance_type="ml.c5.large",
)


def simulated_trial() -> Trial:
    clock = Clock()
    cloud = Cloud(clock)
    # Only the service's calls meet rate limits and stale reads, as everyone's do on AWS.
    caller = Caller("service", user_arn("check"))
    session = local_session("check", lambda request: cloud.handle(request, caller), clock.advance)
    account = Account(session, clock.advance, lambda _: None)
    upload_artifact(account.client("s3"))
    return Trial(account, SETTINGS)


def upload_artifact(s3: Any) -> None:
    s3.create_bucket(Bucket=SETTINGS.bucket)
    s3.put_object(Bucket=SETTINGS.bucket, Key=SETTINGS.artifact.rpartition("/")[2], Body=b"model")
