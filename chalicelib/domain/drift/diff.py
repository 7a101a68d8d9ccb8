"""Every way in which an endpoint, and what goes with it, differs from what it should be."""

from chalicelib.core.changes.finding import Finding
from chalicelib.core.documents.path import ignores
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift import components, endpoint, failed_update, models
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources import drift as sources
from chalicelib.domain.state.state import State
from chalicelib.parts import PARTS


def diff(situation: Situation, revision: Revision | None) -> list[Finding]:
    """Worst first."""
    found = [*endpoint.findings(situation, revision), *components.findings(situation, revision)]
    found += models.unwanted(situation) if situation.seen.endpoint else ()
    found += sources.findings(situation, revision)
    found += failed_update.findings(situation)
    found += [finding for part in PARTS for finding in part.findings(situation.view(part, revision))]
    unique = {
        finding.key: finding if finding.urgent else _explained(finding, situation.state)
        for finding in found
        if finding.urgent or not ignores(situation.ignored, finding.path)
    }
    return sorted(unique.values(), key=lambda finding: finding.kind.rank)


def _explained(finding: Finding, state: State) -> Finding:
    why = state.parts.error_at(finding.path)
    return finding.but(message=f"{finding.message}. It could not be set: {why}") if why else finding
