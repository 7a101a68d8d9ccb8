"""The command line of scripts/test-aws."""

import argparse
import re
import secrets
from collections.abc import Callable, Sequence

from sagekeeper.beliefs.trial import TAG, Settings

_NEEDED = ("region", "role", "image", "artifact")
_TYPE, _OTHER_TYPE = "ml.m5.large", "ml.c5.large"


def _like(pattern: str, what: str) -> Callable[[str], str]:
    def checked(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise argparse.ArgumentTypeError(f"{value!r} is not {what}")
        return value

    return checked


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/test-aws",
        description="Checks what sagekeeper believes about AWS: in the sandbox, or with --aws in a real account.",
        epilog="Exit status: 0 fine; 1 a belief does not hold, a check could not be made or something is left; "
        "2 wrong options; 130 interrupted.",
        allow_abbrev=False,
    )
    parser.add_argument("--aws", action="store_true", help="use a real account, which costs money")
    add = parser.add_argument_group("with --aws").add_argument
    scalable = _like(r"ml\.(?!t\d)[a-z0-9-]+\.\w+", f"a type that can be autoscaled, such as {_TYPE}")
    add("--region", type=_like(r"[a-z]+(-[a-z]+)+-\d+", "a region, such as us-east-1"), help="required")
    add(
        "--role",
        type=_like(r"arn:aws[a-z-]*:iam::\d{12}:role/\S+", "a role's ARN, arn:aws:iam::ACCOUNT:role/NAME"),
        help="required: a SageMaker execution role that can read the image, the artifact and the bucket",
    )
    add(
        "--image",
        type=_like(
            r"\d{12}\.dkr[.-]ecr\S+/\S+", "an image in ECR, ACCOUNT.dkr.ecr.REGION.amazonaws.com/NAME"
        ),
        help="required: a serving image that starts with one CPU and 1 GB",
    )
    add(
        "--artifact",
        type=_like(r"s3://[^/\s]+/.*[^/]", "an S3 object, s3://BUCKET/model.tar.gz"),
        help="required: a model archive that the image serves",
    )
    add(
        "--env",
        type=_like(r"[A-Za-z_]\w*=.*", "NAME=VALUE"),
        action="append",
        help="NAME=VALUE for the container; may be repeated",
    )
    add(
        "--bucket",
        type=_like(r"[a-z0-9][a-z0-9.-]{2,62}", "a bucket's name"),
        help="where a small object may be written (default: the artifact's bucket)",
    )
    add("--instance-type", type=scalable, help=f"what the endpoints run on (default: {_TYPE})")
    add("--other-instance-type", type=scalable, help=f"a type to try changing to (default: {_OTHER_TYPE})")
    add("--profile", help="an AWS profile")
    add("--yes", action="store_true", help="do not ask first")
    return parser


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args(arguments)
    given = [f"--{name.replace('_', '-')}" for name, value in vars(options).items() if value]
    if given and not options.aws:
        parser.error(f"without --aws the checks run in the sandbox, which takes no {', '.join(given)}")
    if options.aws and (missing := [f"--{name}" for name in _NEEDED if not getattr(options, name)]):
        parser.error(f"--aws also needs {', '.join(missing)}; see docs/aws-checks.md")
    options.instance_type = options.instance_type or _TYPE
    options.other_instance_type = options.other_instance_type or _OTHER_TYPE
    if options.instance_type == options.other_instance_type:
        parser.error(f"--other-instance-type must differ from --instance-type, {options.instance_type}")
    return options


def settings_for(options: argparse.Namespace) -> Settings:
    return Settings(
        prefix=f"{TAG}-{secrets.token_hex(4)}",
        role=options.role,
        image=options.image,
        artifact=options.artifact,
        bucket=options.bucket or options.artifact.split("/")[2],
        instance_type=options.instance_type,
        other_instance_type=options.other_instance_type,
        environment=dict(pair.split("=", 1) for pair in options.env or []),
    )
