"""Reads how busy an endpoint is, for a plan that may load a new build. CloudWatch charges, so other looks do not."""

from datetime import timedelta

from chalicelib.aws import invocations
from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import FEW
from chalicelib.aws.errors import AwsError
from chalicelib.core.resources.invocations import Meter
from chalicelib.domain.desired.resolve import wanted_slots
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.state import State
from chalicelib.platform import log

_LATELY = timedelta(minutes=15)
_ASSUMED = 600
"""Requests a minute. A rollout is rather guarded for nothing than left unguarded."""


def with_traffic(aws: Aws, state: State, seen: Observation, *, asked: bool) -> Observation:
    """A person who has `asked` may be about to name any model."""
    endpoint, running, record = seen.endpoint, state.running, state.serving.record
    config = seen.configs.get(endpoint.config) if endpoint else None
    planned = (running and running.plan) or any(one.scope.going_back for one in state.rollouts.open)
    if not (endpoint and state.declaration.judges_traffic) or planned or seen.unread:
        return seen
    changing = {slot.host for slot in wanted_slots(state, seen)}
    to_heal = state.declaration.config_led and state.drift.findings
    due = changing or state.rollouts.open or state.spec.cause or state.spec.to_retry or to_heal
    loaded = record.content.config if record and record.content else {}
    meter = Meter.of(endpoint.name, config.body if config else loaded)
    hosts = [one.name for one in endpoint.variants] if meter.endpoint else list(seen.components)
    if not (due or (asked and len(hosts) <= FEW)):
        return seen
    if len(hosts) > FEW and changing:
        hosts = [name for name in hosts if name in changing]
    try:
        found = invocations.requests(aws.cloudwatch, meter, hosts, seen.at - _LATELY, seen.at)
    except AwsError as error:
        log.warning("The traffic could not be read", error=str(error))
        return seen.but(traffic=dict.fromkeys(hosts, _ASSUMED))
    return seen.but(
        traffic={host: max(counts, default=0) * 60 / meter.period for host, counts in found.items()}
    )
