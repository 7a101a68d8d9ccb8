"""Says which artifacts and images the service cannot watch."""

import re

from sagekeeper.cli.doctor.checks import Check, Verdict
from sagekeeper.cli.outcome import Failure
from sagekeeper.cli.shell import Shell

_MOST_TOLD = 5


def artifacts(shell: Shell) -> Check | None:
    """None when there is nothing to say."""
    try:
        reasons = {why for status in shell.api.items("/endpoints") for why in status["unwatched"]}
    except Failure as failure:
        return Check("artifacts", Verdict.SKIPPED, f"Not checked: {failure.message}")
    if not reasons:
        return None
    in_s3 = {why: re.match(r"s3://([^/:]+)", why) for why in reasons}
    buckets = sorted({found[1] for found in in_s3.values() if found})
    others = sorted(why for why, found in in_s3.items() if not found)[:_MOST_TOLD]
    said = [f"Artifacts in these buckets are unwatched: {', '.join(buckets)}."] if buckets else []
    return Check(
        "artifacts",
        Verdict.WARNING,
        " ".join([*said, *(f"Unwatched: {why}." for why in others)]),
        "Add the buckets to the stack's parameter ArtifactBuckets. Another account's bucket or repository must "
        "also admit the service's roles. `sagekeeper status NAME` gives each reason.",
    )
