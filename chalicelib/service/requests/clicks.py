"""Carries out a click in Slack: the plan that its button showed, or nothing."""

from datetime import timedelta

from chalicelib.alerts.alert import Alert, Phase, Place
from chalicelib.alerts.buttons import Verb
from chalicelib.alerts.destination import Undelivered
from chalicelib.alerts.message import private_message
from chalicelib.aws.errors import AwsError
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.errors import Conflict, Rejected
from chalicelib.core.values import digest
from chalicelib.domain.requests.choices import RolloutRequest
from chalicelib.domain.requests.roll_back import WayBack
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Click
from chalicelib.service.notify import enqueue
from chalicelib.service.requests import control, rollouts
from chalicelib.service.requests.offers import MUTE_FOR, offer

_PATIENCE = timedelta(minutes=10)
"""A click is for now. It must not take effect when its author has stopped watching."""


def take(service: Service, click: Click) -> None:
    button = click.button
    try:
        if click.user not in service.slack.operators():
            log.warning("A button was pressed by somebody who is no operator", actor=click.actor)
            _tell(service, click, "You may not press sagekeeper's buttons. Nothing was changed.")
            return
        _carry_out(service, click)
        said = f"{button.verb} was pressed"
    except (Rejected, AwsError, Undelivered) as error:
        _tell(service, click, f"This click on {button.verb} changed nothing on {button.endpoint}. {error}")
        said = ""
    # The message gets the buttons that work now, and its thread says who pressed one.
    alert = Alert(
        entry=Entry(at=service.now(), action=Action.NOTICE, message=said, actor=click.actor),
        id=digest([click.actor, click.at.isoformat()]),
        phase=Phase.UPDATES,
        aside=True,
        routine=True,
        **button.model_dump(include={"endpoint", "channel", "topic", "subject"}),
    )
    enqueue(service, [(Place.SLACK, alert)])


def _carry_out(service: Service, click: Click) -> None:
    button, name, actor = click.button, click.button.endpoint, click.actor
    state, key = service.states.load(name), digest([click.ts, button.model_dump(mode="json")], 32)
    if service.now() - click.at > _PATIENCE:
        raise Conflict("too_late", "The click waited too long. Press again if you still want it.")
    if offer(service, state, button).button != button:
        raise Conflict("out_of_date", "The button is out of date, since its plan has changed.")
    if service.states.journals.receipt(state, key, service.now()):
        raise Conflict(
            "repeated", f"It has been pressed already. To do it again, see: sagekeeper status {name}"
        )
    options = rollouts.Options(actor=actor, key=key, request=key, expected_plan=button.plan)
    match button.verb:
        case Verb.PROMOTE:
            control.promote(service, name, button.subject, actor, None, expected_plan=button.plan)
        case Verb.CANCEL:
            control.cancel(service, name, button.subject, actor, None, expected_plan=button.plan)
        case Verb.MUTE:
            control.mute(service, name, service.now() + MUTE_FOR, actor, None)
        case Verb.SYNC:
            rollouts.roll_out(service, name, RolloutRequest(), options)
        case Verb.ROLL_BACK:
            rollouts.roll_back(service, name, WayBack(), options)


def _tell(service: Service, click: Click, text: str) -> None:
    """By the Web API, so that no address in a request is ever posted to."""
    message = private_message(text) | {"channel": click.channel, "user": click.user}
    try:
        service.slack.call(service.slack.token(), "chat.postEphemeral", message)
    except Undelivered as error:
        log.warning("The answer to a click could not be posted", answer=text, error=str(error))
