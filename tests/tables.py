"""Builds the inputs of a pure decision, so that a row of a table says only what is particular to it.

Unless a row says otherwise, `churn` tracks the group `churn` on one variant, and version 1 serves in good order.
"""

from datetime import UTC, datetime, timedelta

import pytest

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import GOING_BACK, Asker, Rollout, RolloutStatus, StepStatus, Trigger
from chalicelib.core.changes.steps import Bake, CreateConfig, UpdateEndpoint
from chalicelib.core.resources.component import Component, ComponentRecord
from chalicelib.core.resources.endpoint import Endpoint, LiveVariant, Resource
from chalicelib.core.resources.packages import Package, Version, package_of, version_number
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import Capacity
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.revision import Revision, content_id
from chalicelib.domain.observation import Observation
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.pins import ModelPin, Pins
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.serving import GoodRevision
from chalicelib.domain.state.standing import Bad
from chalicelib.domain.state.state import SLICES, State
from chalicelib.gates.facts import Freeze, GateFacts, Shared, Soak, Suspect
from chalicelib.parts.autoscaling.spec import INSTANCES, Target
from chalicelib.parts.part import Reading

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
ROLE = "arn:aws:iam::123456789012:role/serving"
ARN = "arn:aws:sagemaker:us-east-1:123456789012"


def table(rows):
    """Each row is `"what it shows": (given, answer)`."""
    return pytest.mark.parametrize(("given", "answer"), rows.values(), ids=rows)


def package(number):
    return f"{ARN}:model-package/churn/{number}"


def variant(name="a", model="main", kind="ml.m5.large", count=2, weight=1, **fields):
    return {
        "VariantName": name,
        "InstanceType": kind,
        "InitialInstanceCount": count,
        "InitialVariantWeight": weight,
        **({"ModelName": model} if model else {}),
        **fields,
    }


def component(model="main", copies=1, on="a"):
    return {"VariantName": on, "Specification": {"ModelName": model}, "RuntimeConfig": {"CopyCount": copies}}


def declare(*variants, track=None, policy=None, **fields):
    """The model `main` tracks the group, and `fixed` is an image."""
    models = {
        "main": {"Track": {"ModelPackageGroupName": "churn", **(track or {})}, "ExecutionRoleArn": ROLE},
        "fixed": {"PrimaryContainer": {"Image": "registry/fixed:1"}, "ExecutionRoleArn": ROLE},
    }
    config = {"ProductionVariants": list(variants) or [variant()]}
    document = {"EndpointName": "churn", "Models": models, "EndpointConfig": config, "Policy": policy or {}}
    return Declaration(
        document={key: value for key, value in (document | fields).items() if value is not None}
    )


def split(a, b, **fields):
    """Two variants with these weights. Only `b` tracks the group."""
    return declare(variant("a", "fixed", weight=a), variant("b", weight=b), **fields)


def hosting(policy=None, **components):
    return declare(variant(model=None), policy=policy, InferenceComponents=components)


def revision(of=1, declared=None):
    """The declaration at this version. A revision is given back as it is."""
    if of is None or isinstance(of, Revision):
        return of
    declared = declared or declare()
    keys = declared.outline.model_keys.values() & declared.model_entries.keys()
    models = {key: declared.model(key, package(of) if key in declared.tracks else None) for key in keys}
    return declared.outline.but(models=models)


def version_of(one):
    return one and version_number(package_of(one.models["main"]))


def rollout(trigger=Trigger.APPROVAL, *, id="7", person=False, **fields):
    if trigger in (Trigger.ROLLBACK, Trigger.REJECTION):
        fields = {"scope": GOING_BACK} | fields
    asker = Asker.PERSON if person or trigger.asked_for else Asker.SERVICE
    return Rollout(**{"trigger": trigger, "id": id, "asker": asker, "requested_at": NOW} | fields)


SWAP = (
    CreateConfig(name="new", body={}, tags={}),
    UpdateEndpoint(
        loads=ServingRecord(config_name="new", content=None), from_config="live", carried_from=None
    ),
)
SWAP_AND_BAKE = (*SWAP, Bake(seconds=600, alarms=(), subjects=("a",)))


def running(trigger=Trigger.APPROVAL, *, to=2, steps=SWAP, done=0, **fields):
    """A rollout with so many of its steps behind it."""
    started = rollout(trigger, **{"status": RolloutStatus.RUNNING, "started_at": NOW} | fields)
    run = Running(rollout=started, target=revision(to)).following(Plan(steps=steps))
    for step in steps[:done]:
        run = run.having_sent().arriving("", "new") if step.swaps else run
        run = run.past_step(StepStatus.DONE)
    return run


def block(version, cause=Cause.FAILED, blame=Blame.MODEL, **fields):
    models = (content_id(revision(version).models["main"]),)
    plain = {"models": models, "trigger": Trigger.APPROVAL, "rollout": "3", "reason": "It broke."}
    return Block(cause=cause, blame=blame, **plain | fields)


def bad(version, **fields):
    plain = {"rollout": "3", "actor": "sagekeeper", "reason": "", "rolled_back": True, "everywhere": True}
    return Bad(origin=package(version), name=f"churn/{version}", **plain | fields)


def pinned(version):
    return Pins(models={"main": ModelPin(model=revision(version).models["main"])})


def freeze(until=None):
    return Freeze(reason="Sale", actor="release-manager", since=NOW - HOUR, until=until)


def failed_on(endpoint, *versions):
    return Shared(suspects={package(n): Suspect(endpoint=endpoint, rollout="4") for n in versions})


def soaking_for(time, *versions):
    return {package(n): Soak(since=NOW - time) for n in versions}


FULL = Shared(running={"other": NOW})
"""The only place is taken."""
AFTER_STAGING = {"After": {"EndpointName": "staging", "SoakSeconds": 3600}}
DRIFT = Finding(kind=Kind.CHANGED, path="EndpointConfig.ProductionVariants[a]", message="It differs")


def situation(
    declared=None,
    *,
    policy=None,
    was=None,
    serves=1,
    served_before=(),
    approved=(1, 2),
    live=None,
    status="InService",
    scaled=(),
    seen=None,
    **fields,
):
    """`serves` is a version of the declaration as it `was`, and `served_before` lists others, newest first.

    `live` has each variant's weight and count where they are not its config's, and `seen` replaces fields of the
    observation. Any other field is one of the gates' facts, or of a slice of the state.
    """
    declared = declared or declare(policy=policy)
    applied = revision(serves, was or declared)
    history = [revision(one, was or declared) for one in (applied, *served_before) if one]
    earlier = [Earlier(_good(one), one) for one in history]
    remembered, observed = _in_service(applied, live or {}, status) if applied else ({}, {})
    facts = {name: fields.pop(name) for name in fields.keys() & GateFacts.model_fields.keys()}
    facts |= {"upstream": {"staging": facts["upstream"]}} if "upstream" in facts else {}
    target = Target(dimension=INSTANCES, created=NOW, read_at=NOW, body={"MinCapacity": 1, "MaxCapacity": 9})
    observed |= {
        "approved": {"churn": tuple(Version(number=n, arn=package(n)) for n in approved)},
        "packages": {package(n): Package(arn=package(n), approved=n in approved) for n in range(1, 6)},
        "parts": {"scaling": Reading(items={f"variant/{name}": target for name in scaled})},
        "gates": GateFacts(endpoint="churn", **facts),
    }
    remembered |= {"declared": declared, "good": tuple(one.good for one in earlier), "count": 7}
    return Situation(
        state(**remembered | fields), Observation(at=NOW, **observed | (seen or {})), "test", earlier
    )


def state(**fields):
    """Puts each field in the slice that has it."""
    slices = {
        name: kind(**{field: fields.pop(field) for field in fields.keys() & kind.model_fields.keys()})
        for kind, name in SLICES.items()
    }
    assert not fields, f"No slice has {', '.join(fields)}"
    return State(name="churn", **slices)


def _good(one):
    return GoodRevision(
        id=one.id,
        combination=one.combination_id,
        document=one,
        since=NOW - DAY,
        rollout="1",
        models=one.summary,
        uses=(),
    )


def _in_service(applied, live, status):
    def resource(name, body):
        return Resource(name=name, arn=f"{ARN}:resource/{name}", created=NOW - DAY, body=body)

    def live_variant(one):
        name = one["VariantName"]
        weight, count = live.get(name, (one["InitialVariantWeight"], one["InitialInstanceCount"]))
        return LiveVariant(
            name=name, weight=weight, current_weight=weight, capacities={Capacity.INSTANCES: count}
        )

    times = {"created": NOW - DAY, "modified": NOW - DAY}
    variants = tuple(map(live_variant, applied.config["ProductionVariants"]))
    remembered = {
        "applied": applied,
        "endpoint_created": NOW - DAY,
        "managed": frozenset(applied.entries),
        "record": ServingRecord(config_name="live", content=applied.endpoint_content(), filled={}),
        "components": {
            name: ComponentRecord(content=applied.component_content(name)) for name in applied.components
        },
    }
    observed = {
        "endpoint": Endpoint(
            name="churn",
            arn=f"{ARN}:endpoint/churn",
            status=status,
            config="live",
            variants=variants,
            **times,
        ),
        "configs": {"live": resource("live", applied.config)},
        "models": {name: resource(name, body) for name, body in applied.models.items()},
        "components": {
            name: Component(name=name, arn=name, endpoint="churn", status="InService", body=body, **times)
            for name, body in applied.components.items()
        },
    }
    return remembered, observed
