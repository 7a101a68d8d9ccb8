"""The buttons that would work under a message. Each is put, as a dry run, to what would take the request."""

from collections.abc import Iterator
from datetime import timedelta

from chalicelib.alerts.alert import Alert, Phase, Topic
from chalicelib.alerts.buttons import Button, Offer, Verb
from chalicelib.aws.errors import AwsError
from chalicelib.core.changes.finding import Kind
from chalicelib.core.changes.rollout import SERVICE, RolloutStatus
from chalicelib.core.documents.difference import Difference
from chalicelib.core.errors import Conflict, Rejected
from chalicelib.domain.requests.choices import RolloutRequest
from chalicelib.domain.requests.roll_back import WayBack
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import Preview
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.requests import control, rollouts

MUTE_FOR = timedelta(days=1)

_READING = timedelta(seconds=10)
"""No further button is tried after this, so that a slow AWS cannot keep an alert from being posted."""


def offers(service: Service, alert: Alert) -> list[Offer]:
    if alert.topic is Topic.DRIFT and alert.phase is Phase.CLOSES:
        return []
    try:
        return list(_working(service, alert))
    except Exception:  # noqa: BLE001 (no button is worth holding an alert back)
        log.exception("The message has no buttons, since they could not be worked out")
        return []


def _working(service: Service, alert: Alert) -> Iterator[Offer]:
    state, until = service.states.load(alert.endpoint), service.now() + _READING
    about = alert.model_dump(include={"endpoint", "channel", "topic", "subject"})
    for verb in _candidates(state, alert.topic, alert.subject):
        try:
            if service.now() < until:
                yield offer(service, state, Button(verb=verb, **about))
        except Rejected:
            continue
        except AwsError as error:
            log.warning("A button is left out, since its plan could not be made", error=str(error))


def offer(service: Service, state: State, button: Button) -> Offer:
    """What the button would do now. Raises Rejected if that is nothing."""
    if button.verb not in _candidates(state, button.topic, button.subject):
        raise Conflict("out_of_date", "It has been pressed already, or the endpoint has moved on.")
    if button.verb is Verb.MUTE:
        return Offer(button=button, plan=("No drift alerts for a day. Urgent ones still come.",))
    preview = _preview(service, button)
    if preview.refusal:
        raise Conflict("out_of_date", preview.refusal.message)
    if not preview.steps and button.verb in (Verb.SYNC, Verb.ROLL_BACK):
        raise Conflict("out_of_date", "Nothing is left to do.")
    changes = (Difference(path=one.path, actual=one.before, expected=one.after) for one in preview.changes)
    plan = (
        *(one.as_change() for one in changes),
        *(one.description for one in preview.steps),
        *preview.notes,
    )
    return Offer(button=button.but(plan=preview.plan_id), plan=plan)


def _candidates(state: State, topic: Topic, subject: str) -> Iterator[Verb]:
    """Those that are worth a read of AWS."""
    runs, idle = state.rollouts, state.declaration.manages and not state.rollouts.open
    if topic is Topic.DRIFT:
        kinds = {finding.kind for finding in state.drift.findings}
        if idle and kinds & {Kind.BAD_MODEL, Kind.REJECTED_VERSION}:
            yield Verb.ROLL_BACK
        elif idle and kinds:
            yield Verb.SYNC
        if kinds and not state.controls.muted_until:
            yield Verb.MUTE
    elif runs.held and runs.held.id == subject:
        yield from (Verb.PROMOTE, Verb.CANCEL)
    elif (running := state.running) and running.rollout.id == subject:
        if running.inconclusive:
            yield Verb.PROMOTE
        # Any other rollout sends its update within seconds, and cannot be stopped after that.
        if (running.ramp or (running.can_brake and not running.braking)) and not running.ending:
            yield Verb.CANCEL
    elif idle and (last := runs.finished) and last.id == subject and not last.scope.going_back:
        if any(block.rollout == subject and block.retry_at for block in state.spec.blocks):
            yield Verb.CANCEL
        elif last.status is RolloutStatus.SUCCEEDED and last.from_revision not in (None, last.revision):
            yield Verb.ROLL_BACK


def _preview(service: Service, button: Button) -> Preview:
    name, dry = button.endpoint, rollouts.Options(actor=SERVICE, request="", dry_run=True)
    if button.verb is Verb.PROMOTE:
        return control.plan_promote(service, name, button.subject, SERVICE)
    if button.verb is Verb.CANCEL:
        return control.plan_cancel(service, name, button.subject, SERVICE)
    if button.verb is Verb.SYNC:
        answer = rollouts.roll_out(service, name, RolloutRequest(), dry)
    else:
        answer = rollouts.roll_back(service, name, WayBack(), dry)
    assert answer.preview is not None
    return answer.preview
