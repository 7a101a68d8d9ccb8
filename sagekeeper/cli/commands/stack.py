"""package, policy and doctor: installing the service, and checking on it."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sagekeeper.cli.commands.across import doctor_of_targets
from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.targets import TargetsFile


def package(
    shell: Shell,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="For sam.json and deployment.zip.")],
) -> Exit:
    """Build the stack, ready to deploy. Needs the package index, and no AWS account."""
    from sagekeeper.packaging.build import RUNTIME, TEMPLATE, ZIP, build
    from sagekeeper.packaging.tools import PackagingError

    try:
        with shell.out.errors.status("Packaging"):
            build(folder)
    except PackagingError as error:
        raise Failure(str(error)) from None
    except OSError as error:
        raise Failure(f"{error.filename or folder} cannot be written: {error.strerror}.") from None
    template, archive = str(folder / TEMPLATE), folder / ZIP
    deploy = (
        f"sam deploy --template-file {shlex.quote(template)} --stack-name {shlex.quote(shell.stack)} "
        "--resolve-s3 --capabilities CAPABILITY_IAM"
    )
    shell.out.json({"template": template, "zip": str(archive), "next_command": deploy})
    shell.out.say(f"Wrote {template} and {archive} ({archive.stat().st_size / 1e6:.1f} MB, for {RUNTIME}).")
    shell.out.say(f"A new stack only reads. Deploy it with:\n\n  {deploy}")
    return Exit.FINE


def policy(shell: Shell) -> Exit:
    """Print the read-only IAM policy that scan and adopt need."""
    from sagekeeper.packaging.permissions import scan_policy

    print(json.dumps(scan_policy(), indent=2))
    return Exit.FINE


def doctor(
    shell: Shell,
    slack: Annotated[bool, typer.Option("--slack", help="Also send a test message to Slack.")] = False,
    targets: TargetsFile = None,
) -> Exit:
    """Check the installation, and say how to fix what is wrong."""
    from sagekeeper.cli.doctor.checks import Verdict
    from sagekeeper.cli.doctor.examination import examine
    from sagekeeper.cli.views.doctor import show_checks

    if targets:
        return doctor_of_targets(shell, targets, test_slack=slack)
    with shell.out.errors.status("Checking"):
        checks = examine(shell, test_slack=slack)
    shell.out.json({"items": [asdict(check) for check in checks]})
    if not shell.as_json:
        show_checks(shell.out, checks)
    return Exit.ERROR if any(check.status is Verdict.FAILED for check in checks) else Exit.FINE
