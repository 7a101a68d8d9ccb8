"""The reasons not to take an endpoint down, which only --force overrides."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from chalicelib.aws.clients import Aws
from chalicelib.domain.situation import Situation
from sagekeeper.cli.account.scanning import owning_tool
from sagekeeper.cli.account.usage import usage
from sagekeeper.cli.outcome import Json


def objections(
    aws: Aws, situation: Situation, declared: Json | None, followers: Sequence[str], *, resuming: bool
) -> Iterator[str]:
    [used] = usage(aws, [situation], timedelta(days=1))
    if used.requests:
        yield f"It had {used.requests:,} request{'s' * (used.requests != 1)} in the last day."
    # What an earlier run has deleted has no metrics to ask for.
    elif used.requests is None and situation.state.last_look.serving and not resuming:
        yield f"Whether it is in use cannot be read: {str(used.why_unknown).rstrip('.')}."
    if tool := owning_tool(situation):
        yield f"{tool} owns it, and would bring it back. Remove it there."
    elif declared and "EndpointConfig" not in declared:
        yield "It is declared as config-led, so another tool owns it. Remove it there."
    if followers:
        yield f"Policy.After of {', '.join(followers)} names it, so no new version would reach that."
