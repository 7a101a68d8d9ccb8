"""The reasons not to take an endpoint down, which only --force overrides."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from chalicelib.aws.clients import Aws
from chalicelib.domain.provenance.owner import owner_of
from chalicelib.domain.situation import Situation
from sagekeeper.cli.account.usage import usage
from sagekeeper.cli.outcome import Json


def objections(
    aws: Aws,
    situation: Situation,
    declared: Json | None,
    followers: Sequence[str],
    freeze: Json | None,
    *,
    resuming: bool,
) -> Iterator[str]:
    [used] = usage(aws, [situation], timedelta(days=1))
    if used.requests:
        yield f"It had {used.requests:,} request{'s' * (used.requests != 1)} in the last day."
    # What an earlier run has deleted has no metrics to ask for.
    elif used.requests is None and situation.state.last_look.serving and not resuming:
        yield f"Whether it is in use cannot be read: {str(used.why_unknown).rstrip('.')}."
    if owner := owner_of(situation.seen):
        yield f"{owner} That would bring it back, so remove it there."
    elif declared and "EndpointConfig" not in declared:
        yield "It is declared as config-led, so another tool owns it. Remove it there."
    if freeze:
        yield f"It is frozen: {freeze['reason'].rstrip('.')}."
    if followers:
        yield f"Policy.After of {', '.join(followers)} names it, so no new version would reach that."
