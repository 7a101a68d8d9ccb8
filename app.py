"""Chalice wiring: which route, rule, queue and schedule calls what.

Event handlers stay in this file because Lambda loads a blueprint's handler without it.
"""

import os
import sys
from itertools import pairwise
from typing import Any

from chalice.app import Chalice, CloudWatchEvent, Cron, Rate, SQSEvent

from chalicelib import wiring
from chalicelib.service import events, slack_actions, worker
from chalicelib.service.messages import Job

_INSTEAD = {
    "deploy": "`chalice deploy` cannot make the table, queues and roles, so run `sagekeeper package build` "
    "and then the command that it prints.",
    "local": "`chalice local` has no table, queues or workers, so run `sagekeeper sandbox` instead.",
}

# Chalice has no hook for its commands, but both load this file before they do anything.
if os.environ.get("AWS_CHALICE_CLI_MODE"):
    words = (word for before, word in pairwise(sys.argv) if before != "--project-dir" and word[:1] != "-")
    if advice := _INSTEAD.get(next(words, "")):
        print(advice, file=sys.stderr, flush=True)
        # `chalice local` loads it in a thread, where sys.exit would leave the process waiting for ever.
        os._exit(1)

# Chalice's own log handler would print each Powertools line a second time.
app = Chalice(app_name="sagekeeper", configure_logs=False)

# Lambda names the handler that it is loading. A worker starts sooner without the API's code.
if os.environ.get("_HANDLER") not in ("app.urgent_worker", "app.background_worker", "app.slack_click"):
    from chalicelib.api.routes import ROUTES

    for route in ROUTES:
        route.add_to(app)


@app.on_cw_event({"source": ["aws.sagemaker"], "detail-type": list(events.STATE_CHANGES)})
def state_change(event: CloudWatchEvent) -> None:
    events.route(wiring.service(), event.to_dict())


@app.on_cw_event(
    {
        "source": ["aws.sagemaker"],
        "detail-type": [events.API_CALL],
        "detail": {"eventSource": ["sagemaker.amazonaws.com"], "eventName": list(events.SAGEMAKER_CALLS)},
    }
)
def sagemaker_call(event: CloudWatchEvent) -> None:
    events.route(wiring.service(), event.to_dict())


# Application Auto Scaling's calls arrive under EC2 Auto Scaling's source. Its own is matched in case that changes.
@app.on_cw_event(
    {
        "source": ["aws.autoscaling", "aws.application-autoscaling"],
        "detail-type": [events.API_CALL],
        "detail": {
            "eventName": list(events.SCALING_CALLS),
            "requestParameters": {"serviceNamespace": ["sagemaker"]},
        },
    }
)
def scaling_call(event: CloudWatchEvent) -> None:
    events.route(wiring.service(), event.to_dict())


# .chalice/resources.json points each worker at the stack's own queue, in place of these names.
@app.on_sqs_message(queue="urgent", batch_size=1)
def urgent_worker(event: SQSEvent) -> Any:
    return worker.work(wiring.service(), event.to_dict(), event.context)


@app.on_sqs_message(queue="background", batch_size=5)
def background_worker(event: SQSEvent) -> Any:
    return worker.work(wiring.service(), event.to_dict(), event.context)


# It is no route of Chalice's, which would give it the API's function and role. The packaging adds its path.
@app.lambda_function()
def slack_click(event: dict[str, Any], context: Any) -> Any:
    return slack_actions.receive(wiring.service(), event)


@app.schedule(Rate(5, unit=Rate.MINUTES))
def sweep(event: CloudWatchEvent) -> None:
    wiring.service().send(Job(kind="sweep"))


@app.schedule(Cron(17, 3, "*", "*", "?", "*"))
def cleanup(event: CloudWatchEvent) -> None:
    wiring.service().send(Job(kind="cleanup"))
