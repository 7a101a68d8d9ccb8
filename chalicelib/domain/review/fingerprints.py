"""What the sweep's listings will show of an endpoint while nothing has changed."""

from datetime import datetime

from chalicelib.core.resources.fingerprint import (
    ABSENT,
    APPROVED,
    list_fingerprint,
    member_fingerprint,
    time_fingerprint,
)
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.packages import group_fingerprint
from chalicelib.core.values import digest
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.observation import Observation
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.freeze import in_force
from chalicelib.gates.gate import Wait, Waiting
from chalicelib.gates.soak import soak_fingerprint
from chalicelib.parts import PARTS

GATES = "gates/all"


def fingerprints_of(name: str, seen: Observation) -> dict[str, str]:
    endpoint = seen.endpoint
    own = (
        time_fingerprint(endpoint.created, endpoint.modified, status=endpoint.status) if endpoint else ABSENT
    )
    found: dict[str, str] = {resource_key("endpoint", name): own}
    for kind, resources in (("config", seen.configs), ("model", seen.models)):
        for resource_name, resource in resources.items():
            found[resource_key(kind, resource_name)] = (
                time_fingerprint(resource.created) if resource else ABSENT
            )
    for group, versions in seen.approved.items():
        found[resource_key("group", group)] = group_fingerprint(versions)
    for arn, package in seen.packages.items():
        if package and package.group:
            found[resource_key("package", arn)] = APPROVED if package.approved else ABSENT
    if endpoint is None:
        return found
    # One covers all of an endpoint's components, so that a new one shows too.
    components = [member_fingerprint(one.name, one.status, one.modified) for one in seen.components.values()]
    if components or not all(variant.images for variant in endpoint.variants):
        found[resource_key("components", name)] = list_fingerprint(components)
    for part in PARTS:
        found |= part.fingerprints(name, seen.hosts, seen.of(part))
    return found


def groups_of(seen: Observation) -> tuple[str, ...]:
    """The groups whose listings the fingerprints depend on."""
    served = {package.group for package in seen.packages.values() if package and package.group}
    return tuple(sorted({*seen.approved, *served}))


def gate_fingerprints(declaration: Declaration, wait: Wait | None, seen: Observation) -> dict[str, str]:
    """What an endpoint waits for in the service's own state, which the sweep watches as it does AWS."""
    found = {}
    if wait and wait.reason in (Waiting.HELD, Waiting.FROZEN, Waiting.GRANT):
        found[GATES] = shared_fingerprint(seen.gates, seen.at)
    for after in declaration.after:
        if not after.stack:
            found[resource_key("upstream", after.key)] = soak_fingerprint(seen.gates.upstream.get(after.key))
    return found


def shared_fingerprint(facts: GateFacts, at: datetime) -> str:
    """Changes whenever an endpoint that waits at the shared gates may be able to go on."""
    return digest([facts.granted, in_force(at, facts.shared.freeze) is None, sorted(facts.shared.suspects)])
