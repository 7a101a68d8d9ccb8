"""Gives new alerts their next command, before they are committed."""

from contextlib import suppress

from chalicelib.aws.errors import AwsError
from chalicelib.domain.advice import advised, may_advise_rollback
from chalicelib.domain.requests.roll_back import WayBack, aim
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.service.context import Service
from chalicelib.service.reconcile.builds import with_landing_read
from chalicelib.service.reconcile.owners_config import with_config
from chalicelib.service.reconcile.situations import copies_for, situation_of

_LONGEST_READING = 5


def with_advice(service: Service, situation: Situation) -> State:
    state = situation.state
    if may_advise_rollback(state):
        try:
            earlier, copies = (
                service.states.good_revisions(state),
                copies_for(service, state.name, quick=True),
            )
            with service.aws.sagemaker.within(_LONGEST_READING):
                situation = situation_of(service, state, earlier=earlier, partial=True, copies=copies)
                situation = with_landing_read(
                    service.aws, situation, lambda one: aim(one, WayBack())[1].target
                )
        except AwsError:
            # The alert must go out all the same, and `status` is never wrong.
            return state
    if (update := state.provenance.failed_update) and update.refused and state.history.fresh.entries:
        with suppress(AwsError), service.aws.sagemaker.within(_LONGEST_READING):
            situation = with_config(service, situation, update.config)
    return advised(situation)
