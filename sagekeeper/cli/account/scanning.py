"""What `scan` finds."""

from datetime import timedelta

from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError
from chalicelib.core.documents.normal_form import containers, variants
from chalicelib.core.resources.naming import INSTALLATION_TAG
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.drift.diff import diff
from chalicelib.domain.provenance.owner import Owner, owner_by, owner_of
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.last_look import LastLook
from chalicelib.domain.state.state import State
from chalicelib.domain.views.status import Certainty, status_of
from chalicelib.parts.autoscaling.part import AUTOSCALING
from chalicelib.parts.monitors.part import MONITORS
from chalicelib.service.jobs.inventory import Inventory
from sagekeeper.cli.account.reading import look
from sagekeeper.cli.account.usage import capacity, usage
from sagekeeper.cli.outcome import Failure, Json

_USAGE_PERIOD = timedelta(days=14)

# Tags that people use for an owner.
_PEOPLE = ("owner", "team", "createdby", "created-by", "created_by", "project")


def scan_endpoint(aws: Aws, name: str) -> Json:
    """A status. One look is all there is, so a missing resource is a finding at once."""
    try:
        situation = look(aws, name, everything=False)
    except AwsError as error:
        return status_of(State(name=name, last_look=LastLook(unknown=str(error)))).model_dump(mode="json") | {
            "kind": None,
            "owner": None,
        }
    if situation.seen.endpoint is None:
        raise Failure(f"There is no endpoint named {name}. Check --region.", code="not_found")
    findings = diff(situation, resolve(situation.state, situation.seen).target)
    state = situation.state.having(situation.state.drift.with_findings(findings, (), {}))
    status = status_of(state).but(evidence=Certainty.INFERRED).model_dump(mode="json")
    return status | {"kind": _kind(situation), "owner": _owner(situation.seen.tags, owner_of(situation.seen))}


def scan_dangling(aws: Aws) -> list[Json]:
    inventory = Inventory()
    while inventory.proceed(aws.sagemaker):
        pass
    holders = {key: item for item in inventory.dangling for key in item.names}
    return [
        {
            "kind": item.kind,
            "name": item.name,
            "owned": INSTALLATION_TAG in item.tags,
            "deletable": False,
            "reason": f"only the dangling config {holders[item.key].name} names it"
            if item.key in holders
            else "nothing uses it",
            "created": item.created.isoformat(),
            "owner": _owner(item.tags, owner_by(item.tags, [item.name])),
        }
        for item in inventory.dangling
    ]


def _kind(situation: Situation) -> str | None:
    content = situation.named or situation.served
    if content is None:
        return None
    config, models = content.config, [model for model in content.models.values() if model]
    each = [variant for _, variant in variants(config)]
    several = [model for model in models if "Containers" in model]
    traits = {
        "serverless": any("ServerlessConfig" in variant for variant in each),
        "async": "AsyncInferenceConfig" in config,
        "components": not content.models,
        "multi-model": any(c.get("Mode") == "MultiModel" for model in models for c in containers(model)),
        "multi-container": any("InferenceExecutionConfig" in model for model in several),
        "pipeline": any("InferenceExecutionConfig" not in model for model in several),
    }
    extras = {
        "shadow": "ShadowProductionVariants" in config,
        "autoscaled": situation.seen.of(AUTOSCALING).items,
        "monitored": situation.seen.of(MONITORS).items,
    }
    shapes = [trait for trait, has in traits.items() if has] or ["real-time"]
    return ", ".join([*shapes, *(extra for extra, has in extras.items() if has)])


def _owner(tags: dict[str, str], other: Owner | None) -> str | None:
    lowered = {key.lower(): value for key, value in tags.items()}
    stack = tags.get(INSTALLATION_TAG)
    ours = stack if stack in (None, "sagekeeper") else f"sagekeeper {stack}"
    tool = other.tool if other else ours
    person = next((lowered[key] for key in _PEOPLE if lowered.get(key)), None)
    return ", ".join(filter(None, [person, tool])) or None


def with_usage(aws: Aws, statuses: list[Json]) -> list[Json]:
    """Idle endpoints first, then those whose use is not known, then the rest from the least used."""
    readable = [status["endpoint"] for status in statuses if status["readable"]]
    situations = [look(aws, name, everything=False) for name in readable]
    found = {
        name: {
            "capacity": capacity(one),
            "invocations": used.requests,
            "invocations_unknown": used.why_unknown,
        }
        for name, one, used in zip(readable, situations, usage(aws, situations, _USAGE_PERIOD), strict=True)
    }
    unread: Json = {
        "capacity": {},
        "invocations": None,
        "invocations_unknown": "The endpoint could not be read",
    }
    items = [status | found.get(status["endpoint"], unread) for status in statuses]
    return sorted(
        items, key=lambda one: (one["invocations"] != 0, one["invocations"] or 0, one["endpoint"].lower())
    )
