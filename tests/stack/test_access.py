"""Who may call which route."""

import pytest

from chalicelib.api.routes import ROUTES
from sagekeeper.packaging.access import api_policies
from sagekeeper.sandbox.aws.iam.policies import Need, allows
from tests.stack.iam import API, stack_with

LEVELS = ["Viewer", "Operator", "Declarer"]
# The lowest level for each route. Any other GET is a viewer's; any other write must be added here.
LOWEST = {
    "POST /endpoints/{name}/plan": "Viewer",
    "GET /freeze": "Viewer",
    **{
        f"POST /endpoints/{{name}}/{verb}": "Operator" for verb in ("check", "rollouts", "rollback", "resume")
    },
    **{
        f"POST /endpoints/{{name}}/rollouts/{{rollout_id}}/{verb}": "Operator"
        for verb in ("promote", "cancel")
    },
    **{
        f"{method} {path}": "Operator"
        for method in ("PUT", "DELETE")
        for path in ("/freeze", "/endpoints/{name}/freeze", "/endpoints/{name}/mute")
    },
    "POST /cleanup": "Operator",
    "POST /health/slack": "Operator",
    **{f"{method} /endpoints/{{name}}/declaration": "Declarer" for method in ("GET", "PUT", "DELETE")},
}
EVERY_ROUTE = sorted({*LOWEST, *(f"{route.method} {route.path}" for route in ROUTES)})
WORDS = {word for route in EVERY_ROUTE for word in route.split("/")[1:] if "{" not in word}
NAMES = sorted({"churn", "declaration-2", "Declaration", "GET", "api", *WORDS})


@pytest.fixture(scope="module")
def admitted():
    policies = stack_with().resolve(api_policies("api"))

    def levels(request, api=API):
        need = Need("execute-api:Invoke", f"{api}/{request.replace(' ', '')}")
        return [
            name for name in LEVELS if allows(policies[f"{name}Policy"]["Properties"]["PolicyDocument"], need)
        ]

    return levels


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_route_admits_the_same_levels_whatever_the_endpoint_is_called(admitted, route):
    lowest = LOWEST.get(route, "Viewer") if route.startswith("GET") else LOWEST[route]
    for name in NAMES:
        request = route.format(name=name, rollout_id="7")
        assert admitted(request) == LEVELS[LEVELS.index(lowest) :], request


@pytest.mark.parametrize("route", [route for route in LOWEST if LOWEST[route] != "Viewer"])
def test_no_spelling_of_a_path_admits_a_lower_level(admitted, route):
    below = set(LEVELS[: LEVELS.index(LOWEST[route])])
    for part in (*NAMES, *(f"x/{word}" for word in WORDS)):
        request = route.format(name=part, rollout_id=part)
        for spelling in (request, f"{request}/", request.replace("/", "//")):
            assert not below & set(admitted(spelling)), spelling


def test_another_stacks_api_is_closed(admitted):
    assert admitted("GET /endpoints", API.replace("abc123", "xyz789")) == []
