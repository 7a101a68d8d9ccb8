"""The routes. Importing this module adds them to `routing.ROUTES`."""

import re
from datetime import timedelta
from itertools import islice

from chalice.app import Response

from chalicelib.api import bodies, replies, version_routes
from chalicelib.api.call import Call, bad_cursor
from chalicelib.api.routing import ROUTES, route
from chalicelib.core.documents.shape import NAME_PATTERN
from chalicelib.core.errors import Conflict, Fault, Invalid, NotFound
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.values import Json, Value
from chalicelib.domain.requests.choices import RolloutRequest
from chalicelib.domain.requests.roll_back import WayBack
from chalicelib.domain.requests.roll_out import Resumption
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import Preview
from chalicelib.domain.views.status import status_of
from chalicelib.gates.grant import CLEANUP_NOT_GRANTED
from chalicelib.service import health
from chalicelib.service.messages import Job
from chalicelib.service.requests import control, declarations, freezes, record, rollouts
from chalicelib.service.requests.commit import known
from chalicelib.service.requests.rollouts import Answer

__all__ = ["ROUTES", "version_routes"]

_PAGED = ("limit", "cursor")
_CLOCKS_DIFFER = timedelta(minutes=1)


@route("GET", "/endpoints", {200: replies.StatusPage}, query=_PAGED)
def list_endpoints(call: Call) -> replies.StatusPage:
    """List the status of every endpoint, declared or not, by name."""
    after, limit = call.query("cursor") or "", call.limit
    if after and not (len(after) < 64 and re.fullmatch(NAME_PATTERN, after)):
        raise bad_cursor()
    listed = (summary.status for summary in call.service.states.summaries(after, limit + 1) if summary.listed)
    found = list(islice(listed, limit + 1))
    items = [replies.status(s, call.shared_freeze, call.service.now()) for s in found[:limit]]
    return replies.StatusPage.of(items, found[limit:] and found[limit - 1].endpoint)


@route("GET", "/endpoints/{name}", {200: replies.StatusReply})
def get_endpoint(call: Call, name: str) -> replies.StatusReply:
    """Get an endpoint's status as of the last look."""
    return _status(call, known(call.service.states.load(name)))


@route(
    "PUT",
    "/endpoints/{name}/declaration",
    {200: replies.DeclaredReply | Preview},
    query=["allow_removal", "bring_back", "despite_freeze", "dry_run", "expected_plan", "reason"],
    body="declaration",
)
def put_declaration(call: Call, name: str) -> replies.DeclaredReply | Preview:
    """Declare an endpoint. A dry run answers with the plan, in which secrets are compared too."""
    declaration, warnings = bodies.declaration(call.body, name, call.service.settings)
    if (terms := call.terms()).dry_run:
        preview = declarations.plan_declaration(call.service, declaration, terms, blind=False)
        return preview.but(warnings=(*warnings, *preview.warnings))
    state = declarations.declare(call.service, declaration, terms)
    return replies.DeclaredReply(**dict(_status(call, state)), warnings=tuple(warnings))


@route("GET", "/endpoints/{name}/declaration", {200: "declaration"})
def get_declaration(call: Call, name: str) -> Json:
    """Read the declaration back, environment values included."""
    declared = call.service.states.load(name).spec.declared
    if declared is None:
        raise NotFound(f"{name} has no declaration.")
    return declared.document


@route("DELETE", "/endpoints/{name}/declaration", {200: replies.StatusReply}, query=["retiring"])
def delete_declaration(call: Call, name: str) -> replies.StatusReply:
    """Stop managing an endpoint. It goes on serving."""
    return _status(call, declarations.forget(call.service, name, call.actor, retiring=call.flag("retiring")))


@route("POST", "/endpoints/{name}/plan", {200: Preview}, body="optional declaration")
def plan(call: Call, name: str) -> Preview:
    """Plan the declaration in the body, or with no body a sync. Changes nothing, and compares no secrets."""
    if (body := call.body) == {}:
        return declarations.plan_sync(call.service, name)
    declaration, warnings = bodies.declaration(body, name, call.service.settings)
    preview = declarations.plan_declaration(call.service, declaration, call.terms(), blind=True)
    return preview.but(warnings=(*warnings, *preview.warnings))


@route("POST", "/endpoints/{name}/check", {200: replies.StatusReply, 202: replies.StatusReply})
def check(call: Call, name: str) -> Response:
    """Look now. Answers 202 and the last status if that would take over 20 seconds."""
    state, finished = declarations.check(call.service, name)
    return _response(200 if finished else 202, _status(call, state))


@route("POST", "/endpoints/{name}/rollouts", {202: replies.RolloutReply, 200: Preview}, body=bodies.ROLLOUT)
def start_rollout(call: Call, name: str) -> Preview | Response:
    """Start a rollout. A dry run answers 200 and the plan."""
    body = bodies.rollout(call.body)
    return _accepted(
        rollouts.roll_out(call.service, name, RolloutRequest.model_validate(body), call.options(body))
    )


@route("POST", "/endpoints/{name}/rollback", {202: replies.RolloutReply, 200: Preview}, body=bodies.ROLLBACK)
def roll_back(call: Call, name: str) -> Preview | Response:
    """Go back to a good revision, and pin it. A dry run answers 200 and the plan."""
    body = bodies.checked(call.body, bodies.ROLLBACK)
    return _accepted(rollouts.roll_back(call.service, name, WayBack.model_validate(body), call.options(body)))


@route("POST", "/endpoints/{name}/resume", {200: replies.StatusReply | Preview}, body=bodies.RESUME)
def resume(call: Call, name: str) -> replies.StatusReply | Preview:
    """Drop the pins, or those that are named, and follow the declaration again. A dry run answers with the plan."""
    body = bodies.checked(call.body, bodies.RESUME)
    answer = rollouts.resume(call.service, name, Resumption.model_validate(body), call.options(body))
    return answer.preview or _status(call, answer.state)


@route("GET", "/endpoints/{name}/rollouts", {200: replies.RolloutPage}, query=_PAGED)
def list_rollouts(call: Call, name: str) -> replies.RolloutPage:
    """List rollouts, newest first."""
    state = _recorded(call, name)
    last = call.position(state.rollouts.count)
    found = call.service.states.journals.rollouts(state, last - call.limit + 1, last)
    return replies.RolloutPage.of(
        [replies.rollout(r, state.name) for r in reversed(found)], max(last - call.limit, 0)
    )


@route("GET", "/endpoints/{name}/rollouts/{rollout_id}", {200: replies.RolloutReply})
def get_rollout(call: Call, name: str, rollout_id: str) -> replies.RolloutReply:
    """Get a rollout with its steps."""
    state = _recorded(call, name)
    return replies.rollout(control.rollout_of(call.service, state, rollout_id), state.name)


@route(
    "POST",
    "/endpoints/{name}/rollouts/{rollout_id}/promote",
    {202: replies.RolloutReply, 200: Preview},
    body=bodies.PROMOTE,
)
def promote(call: Call, name: str, rollout_id: str) -> Preview | Response:
    """Release a held rollout, or pass an inconclusive step. A dry run answers 200 and the plan."""
    asked = call.options(bodies.checked(call.body, bodies.PROMOTE))
    if asked.dry_run:
        return control.plan_promote(
            call.service, name, rollout_id, call.actor, despite_freeze=asked.despite_freeze
        )
    state = control.promote(
        call.service,
        name,
        rollout_id,
        call.actor,
        asked.reason,
        expected_plan=asked.expected_plan,
        despite_freeze=asked.despite_freeze,
    )
    return _response(202, replies.rollout(control.rollout_of(call.service, state, rollout_id), state.name))


@route(
    "POST",
    "/endpoints/{name}/rollouts/{rollout_id}/cancel",
    {200: replies.RolloutReply | Preview},
    body=bodies.CANCEL,
)
def cancel(call: Call, name: str, rollout_id: str) -> replies.RolloutReply | Preview:
    """Cancel a rollout whose update has not been sent, or turn a ramp back. A dry run answers with the plan."""
    body = bodies.checked(call.body, bodies.CANCEL)
    if body.get("dry_run"):
        return control.plan_cancel(call.service, name, rollout_id, call.actor)
    state = control.cancel(
        call.service,
        name,
        rollout_id,
        call.actor,
        body.get("reason"),
        expected_plan=body.get("expected_plan"),
    )
    return replies.rollout(control.rollout_of(call.service, state, rollout_id), state.name)


@route("GET", "/freeze", {200: replies.FreezeReply})
def get_freeze(call: Call) -> replies.FreezeReply:
    """Get the freeze on every endpoint, if there is one."""
    return replies.FreezeReply(freeze=call.shared_freeze)


@route("PUT", "/freeze", {200: replies.FreezeReply}, body=bodies.FREEZE)
def freeze_all(call: Call) -> replies.FreezeReply:
    """Freeze every endpoint. For an end, give until or seconds."""
    freeze = call.freeze().but(everything=True)
    return replies.FreezeReply(freeze=freezes.freeze_all(call.service, freeze, call.actor))


@route("DELETE", "/freeze", {200: replies.ReleasedReply}, query=["dry_run", "expected_plan"])
def unfreeze_all(call: Call) -> replies.ReleasedReply:
    """Lift the freeze on every endpoint, and list what will now deploy."""
    return replies.released(
        freezes.unfreeze_all(
            call.service, call.actor, call.query("expected_plan"), dry_run=call.flag("dry_run")
        )
    )


@route("PUT", "/endpoints/{name}/freeze", {200: replies.FreezeReply}, body=bodies.FREEZE)
def freeze(call: Call, name: str) -> replies.FreezeReply:
    """Freeze one endpoint. For an end, give until or seconds."""
    return replies.FreezeReply(
        freeze=freezes.freeze_one(call.service, name, call.freeze(), call.actor).controls.freeze
    )


@route("DELETE", "/endpoints/{name}/freeze", {200: replies.ReleasedReply}, query=["dry_run", "expected_plan"])
def unfreeze(call: Call, name: str) -> replies.ReleasedReply:
    """Lift an endpoint's own freeze, and list what will now deploy."""
    return replies.released(
        freezes.unfreeze_one(
            call.service, name, call.actor, call.query("expected_plan"), dry_run=call.flag("dry_run")
        )
    )


@route("PUT", "/endpoints/{name}/mute", {200: replies.StatusReply}, body=bodies.MUTE)
def mute(call: Call, name: str) -> replies.StatusReply:
    """Keep an endpoint's drift out of Slack. Give either until or seconds."""
    body = bodies.checked(call.body, bodies.MUTE)
    return _status(
        call, control.mute(call.service, name, call.end(body, required=True), call.actor, body.get("reason"))
    )


@route("DELETE", "/endpoints/{name}/mute", {200: replies.StatusReply})
def unmute(call: Call, name: str) -> replies.StatusReply:
    """End a mute."""
    return _status(call, control.mute(call.service, name, None, call.actor, None))


@route("GET", "/endpoints/{name}/revisions", {200: replies.RevisionPage}, query=_PAGED)
def list_revisions(call: Call, name: str) -> replies.RevisionPage:
    """List the revisions that can be rolled back to, newest first."""
    state, start = _recorded(call, name), call.position(0)
    end = start + call.limit
    items = replies.revisions(call.service.states.good_revisions(state), state)[start:end]
    return replies.RevisionPage.of(items, end < len(state.serving.good) and end)


@route("GET", "/endpoints/{name}/followers", {200: replies.FollowersReply})
def list_followers(call: Call, name: str) -> replies.FollowersReply:
    """List the endpoints whose `Policy.After` names this one."""
    key, states = resource_key("upstream", name), call.service.states
    claimants = filter(None, map(states.summary, states.claims.of(key)[0]))
    return replies.FollowersReply(items=tuple(one.status.endpoint for one in claimants if key in one.uses))


@route("GET", "/endpoints/{name}/history", {200: replies.HistoryPage}, query=["since", *_PAGED])
def history(call: Call, name: str) -> replies.HistoryPage:
    """List who did what, why, when and with what outcome, newest first."""
    state = _recorded(call, name)
    last = call.position(state.history.entry_count)
    found = call.service.states.journals.entries(state, last - call.limit + 1, last)
    since = None if call.query("since") is None else call.past("since")
    items = [replies.EntryReply(**dict(one)) for one in reversed(found) if since is None or one.at >= since]
    return replies.HistoryPage.of(items, len(items) == len(found) and max(last - call.limit, 0))


@route("GET", "/endpoints/{name}/served", {200: replies.ServedReply}, query=["at"])
def served(call: Call, name: str) -> replies.ServedReply:
    """Get what served at a time, with its weights, and who approved and released it."""
    at, now = call.past("at"), call.service.now()
    if at > now + _CLOCKS_DIFFER:
        raise Invalid(
            "request", [Fault(path="at", message=f"is in the future; it is now {now:%Y-%m-%dT%H:%M:%SZ}")]
        )
    state = _recorded(call, name)
    return replies.served(state, at, *call.service.states.timeline.period(state, at))


@route("GET", "/history", {200: replies.FleetHistoryPage}, query=["since", *_PAGED])
def fleet_history(call: Call) -> replies.FleetHistoryPage:
    """List every endpoint's entries since a time, newest first."""
    cursor = call.query("cursor")
    if cursor and not re.fullmatch(r"[0-9T:.-]{26}Z_[a-z0-9-]{1,63}_[0-9]{10}", cursor):
        raise bad_cursor()
    found, more = record.entries_since(call.service, call.past("since"), cursor, call.limit)
    items = [replies.FleetEntryReply(**dict(entry), endpoint=name) for name, entry in found]
    return replies.FleetHistoryPage.of(items, more)


@route("GET", "/cleanup", {200: replies.SurveyPage}, query=_PAGED)
def get_cleanup(call: Call) -> replies.SurveyPage:
    """Get the last survey of what dangles."""
    return replies.survey(call.service.records.survey(), call.position(0), call.limit)


@route("POST", "/cleanup", {202: replies.CleanupReply}, body=bodies.CLEANUP)
def start_cleanup(call: Call) -> Response:
    """Start a clean-up. A dry run only surveys."""
    dry_run = bodies.checked(call.body, bodies.CLEANUP).get("dry_run", False)
    if not (dry_run or call.service.settings.allow_cleanup):
        raise Conflict("not_granted", f"Only a dry run is possible, because {CLEANUP_NOT_GRANTED}.")
    requested_at = call.service.now()
    call.service.send(Job(kind="survey" if dry_run else "cleanup"))
    return _response(202, replies.CleanupReply(requested_at=requested_at, dry_run=dry_run))


@route("GET", "/health", {200: health.Health})
def get_health(call: Call) -> health.Health:
    """Get the state of the service itself."""
    return health.health(call.service)


@route("POST", "/health/slack", {202: health.Health})
def test_slack(call: Call) -> Response:
    """Send a test message the way of a real alert."""
    health.test_slack(call.service, call.actor)
    return _response(202, health.health(call.service))


def _recorded(call: Call, name: str) -> State:
    """An endpoint's history outlives both the endpoint and its declaration."""
    state = call.service.states.load(name)
    return state if state.history.entry_count or state.provenance.period else known(state)


def _status(call: Call, state: State) -> replies.StatusReply:
    return replies.status(status_of(state), call.shared_freeze, call.service.now())


def _accepted(answer: Answer) -> Preview | Response:
    return answer.preview or _response(
        202, answer.rollout and replies.rollout(answer.rollout, answer.state.name)
    )


def _response(status: int, reply: Value | None) -> Response:
    return Response(reply and reply.model_dump(mode="json"), status_code=status)
