from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalicelib.domain.declaration.validation import validate
from chalicelib.service.declaration_shape import declaration_shape
from tests.world import ROLE, declaration, model, tracked, two_variants, variant

VARIANT = "EndpointConfig.ProductionVariants[0]"


def faults(document):
    return [str(fault) for fault in validate(document, declaration_shape()).faults]


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        (
            declaration(variants=[variant(InstanceTyp="x")]),
            f"{VARIANT}.InstanceTyp is not a field; did you mean InstanceType?",
        ),
        (
            declaration(variants=[variant(count="2")]),
            f"{VARIANT}.InitialInstanceCount must be a whole number, but is text",
        ),
        (
            declaration(variants=[variant(count=True)]),
            f"{VARIANT}.InitialInstanceCount must be a whole number",
        ),
        (declaration(variants=[variant(kind="large")]), f"{VARIANT}.InstanceType must be an instance type"),
        (declaration(variants=[variant("a_b")]), f"{VARIANT}.VariantName must match the pattern"),
        (
            declaration(variants=[variant(RoutingConfig={"RoutingStrategy": "random"})]),
            "did you mean RANDOM?",
        ),
        (
            declaration(variants=[variant("a", "mian")]),
            f"{VARIANT}.ModelName is not a key of Models; did you mean main?",
        ),
        (declaration(variants=[variant(), variant()]), "[1].VariantName is the name of an earlier variant"),
        (declaration(variants=[variant(weight=0)]), "must not all have a weight of zero"),
        (
            declaration(variants=[variant(f"v{n}") for n in range(11)]),
            "ProductionVariants must have at most 10 entries",
        ),
        (
            declaration(variants=[{"VariantName": "a", "ModelName": "main"}]),
            "needs exactly one of InstanceType",
        ),
        (declaration(name="x" * 64), "EndpointName must have at most 63 characters"),
        (declaration(name="churn\n"), "EndpointName must match the pattern"),
        (declaration(config={"EndpointConfigName": "mine"}), "EndpointConfigName is filled in by sagekeeper"),
        (
            declaration(model() | {"ExecutionRoleArn": "x" * 30}),
            "Models.main.ExecutionRoleArn must match the pattern",
        ),
        (declaration({"ExecutionRoleArn": ROLE}), "Models.main needs exactly one of Track"),
        (declaration(tracked() | {"PrimaryContainer": {"Image": "x"}}), "Image cannot be given with Track"),
        (declaration(blocks={"Tags": {"aws:team": "x"}}), "Tags.aws:team has a reserved prefix"),
        (declaration(blocks={"Tags": {"team": "a,b"}}), "Tags.team must match the pattern"),
        ({"EndpointName": "churn", "Models": {"main": model()}}, "Models is used by nothing"),
    ],
)
def test_a_fault_is_named_by_its_path(document, fault):
    [found] = faults(document)
    assert fault in found


def test_tags_may_be_in_any_script():
    assert faults(declaration(blocks={"Tags": {"チーム": "рост", "Größe": ""}})) == []


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


VALID = two_variants(Ignore=["x"]) | {"Tags": {"a": "b"}}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(list(places(VALID))[1:]), JSON)
def test_a_value_of_another_type_anywhere_is_a_fault_and_never_a_crash(path, junk):
    document = holder = deepcopy(VALID)
    for key in path[:-1]:
        holder = holder[key]
    kinds = {type(holder[path[-1]]), type(junk)}
    holder[path[-1]] = junk
    assert faults(document) or len(kinds) == 1 or kinds == {int, float}
