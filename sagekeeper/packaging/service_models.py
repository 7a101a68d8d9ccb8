"""Cuts botocore's data down to what the service uses, since reading it is much of a cold start."""

import gzip
import json
import shutil
from pathlib import Path

from sagekeeper.packaging.statements import Json

SERVICES = (
    "application-autoscaling",
    "cloudtrail",
    "cloudwatch",
    "dynamodb",
    "ecr",
    "events",
    "s3",
    "sagemaker",
    "sagemaker-runtime",
    "sns",
    "sqs",
    "ssm",
    "sts",
)
"""Those whose models ship. The others' are most of botocore's size."""


def trim(folder: Path) -> None:
    data = folder / "botocore" / "data"
    for path in (*data.iterdir(), *(folder / "boto3" / "data").iterdir()):
        if path.is_dir() and path.name not in SERVICES:
            shutil.rmtree(path)
    prefixes = set()
    for packed in data.glob("*/*/service-2.json.gz"):
        model = json.loads(gzip.decompress(packed.read_bytes()), object_hook=_without_prose)
        prefixes.add(model["metadata"]["endpointPrefix"])
        _write(packed.with_suffix(""), model)
        packed.unlink()
    endpoints = json.loads((data / "endpoints.json").read_bytes())
    for partition in endpoints["partitions"]:
        partition["services"] = {name: one for name, one in partition["services"].items() if name in prefixes}
    _write(data / "endpoints.json", endpoints)


def _without_prose(node: Json) -> Json:
    """The key stays, since botocore requires some of them. A field that is itself so named has a shape."""
    return node | {"documentation": ""} if isinstance(node.get("documentation"), str) else node


def _write(path: Path, content: Json) -> None:
    path.write_text(json.dumps(content, separators=(",", ":")))
