"""logs, which needs AWS credentials and no service."""

import os
from datetime import datetime
from typing import Annotated

import typer

from sagekeeper.cli.commit import commit_in
from sagekeeper.cli.outcome import Exit, Failure, Json
from sagekeeper.cli.shell import Shell

_LINES = 20
_MOST_GROUPS = 3
_NEEDS = "It needs logs:DescribeLogStreams and logs:GetLogEvents."


def logs(
    shell: Shell,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The endpoint.")],
    component: Annotated[str | None, typer.Option(help="Only this inference component.")] = None,
    lines: Annotated[int, typer.Option(min=1, max=10_000, help="How many lines of each container.")] = _LINES,
) -> Exit:
    """Show the last lines of the containers that started last, which after a failure are the failing ones."""
    from chalicelib.aws import components, sagemaker
    from chalicelib.aws.errors import AwsError
    from sagekeeper.cli.account.logs import groups_of, last_lines, show_lines
    from sagekeeper.cli.account.reading import account, client

    aws, reader = account(shell), client(shell, "logs")
    try:
        groups = groups_of(aws.sagemaker, name, component)
        streams = [stream for group in groups for stream in last_lines(reader, group, lines)]
        if not (streams or sagemaker.endpoint(aws.sagemaker, name)):
            raise Failure(
                f"There is no endpoint named {name}, and no log of one. Check --region.", code="not_found"
            )
        if component and not (streams or component in components.marks(aws.sagemaker, name)):
            raise Failure(f"{name} has no component named {component}, and no log of one.", code="not_found")
    except AwsError as error:
        raise Failure(f"The logs could not be read. {str(error).rstrip('.')}. {_NEEDS}") from None
    streams.sort(key=lambda stream: stream["started_at"], reverse=True)
    written = list(dict.fromkeys(stream["group"] for stream in streams))
    shell.out.json({"items": streams})
    if not shell.as_json:
        show_lines(shell.out, [stream for stream in streams if stream["group"] in written[:_MOST_GROUPS]])
        if more := written[_MOST_GROUPS:]:
            shell.out.say(f"{len(more)} more of its components began earlier. Name one with --component.")
    if not streams:
        shell.out.say(f"No container has written to {', '.join(groups)}. It may be that none has started.")
    return Exit.FINE


def show_why_it_failed(shell: Shell, name: str, rollout: Json) -> None:
    """For a rollout that was followed to its end. Logs that cannot be read do not hide how it ended."""
    from chalicelib.core.changes.failure import FailureCause

    cause, group = rollout.get("cause"), rollout.get("log_group")
    if cause:
        shell.out.say("  ", FailureCause(cause).explained)
    if not group or cause not in (None, FailureCause.HEALTH_CHECK):
        return
    if (shell.url and not shell.platform) or commit_in(os.environ):
        # With --url, the credentials may be another account's. A pipeline's log is no place for secrets.
        shell.out.say(f"  To see what the containers wrote: sagekeeper logs {name}")
        return
    from chalicelib.aws.errors import AwsError
    from sagekeeper.cli.account.logs import last_lines, show_lines
    from sagekeeper.cli.account.reading import client

    try:
        since = datetime.fromisoformat(rollout["started_at"])
        show_lines(shell.out, last_lines(client(shell, "logs"), group, _LINES, since))
    except (AwsError, Failure) as error:
        shell.out.say(f"  The logs in {group} could not be read. {error}")
