"""Of what somebody else made, we never saw the request. The first declaration stands in for it."""

from typing import TypeVar

from chalicelib.core.documents.filled import presumed
from chalicelib.core.resources.component import ComponentRecord
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.packages import package_of
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.state.state import State

Record = TypeVar("Record", ServingRecord, ComponentRecord)


def with_defaults_presumed(state: State) -> State:
    declaration, record = state.declaration, state.serving.record
    outline = declaration.outline
    if record and not declaration.config_led:
        record = _presumed(record, outline.endpoint_content(), declaration)
    components = {
        name: _presumed(one, outline.component_content(name), declaration)
        if name in outline.components
        else one
        for name, one in state.serving.components.items()
    }
    return state.having(state.serving.with_records(record, components))


def _presumed(record: Record, declared: Content, declaration: Declaration) -> Record:
    found = record.content
    if found is None or not (record.filled is None or record.kept):
        return record
    unstated = declared.but(models={}).added_in(found)
    if record.filled is not None:
        # Once the declaration has stated a field, leaving it out again takes it away.
        stated = record.kept.keys() - unstated.keys()
        filled, kept = (
            {p: v for p, v in one.items() if p not in stated} for one in (record.filled, record.kept)
        )
        return record.but(filled=filled, kept=kept)
    models = {
        key: declaration.model(key, package_of(found.model_at(slot)) if key in declaration.tracks else None)
        for slot, key in named_models(declared.config).items()
        if key in declaration.model_entries
    }
    return record.but(filled=presumed(declared.but(models=models).added_in(found)), kept=presumed(unstated))
