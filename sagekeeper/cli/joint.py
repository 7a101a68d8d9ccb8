"""What several stacks say, as one document. The command line and the page show the same."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sagekeeper.cli.api import Api, at
from sagekeeper.cli.outcome import Failure, Json
from sagekeeper.cli.targets import Answer

_RECENT = 10
_ENDPOINTS_A_PAGE = 25
"""The service loads each one's whole state."""


def statuses(api: Api, name: str | None = None) -> Json:
    """A stack that does not have the endpoint has answered all the same."""
    try:
        items = [api.call("GET", at(name))] if name else list(api.items("/endpoints"))
    except Failure as failure:
        if failure.code != "not_found":
            raise
        items = []
    return {"items": items, **place(api)}


def versions(api: Api, group: str) -> Json:
    return {"items": list(api.items("/versions", _ENDPOINTS_A_PAGE, group=group)), **place(api)}


def place(api: Api) -> Json:
    """An identity that may not read the health route can still use the rest."""
    with suppress(Failure):
        health = api.call("GET", "/health")
        return {"account": health["account"], "region": health["region"]}
    return {"account": None, "region": None}


def fleet(answers: Sequence[Answer[Json]]) -> Json:
    return {"targets": _targets(answers), "items": list(_items(answers))}


def version_table(group: str, answers: Sequence[Answer[Json]]) -> Json:
    """A row for each build, newest first. Copies share a row, whatever numbers they have."""
    from chalicelib.core.resources.identity import Identity, is_same_build

    columns = list(_items(answers))
    rows: list[tuple[list[Identity], list[Json | None]]] = []
    for index, column in enumerate(columns):
        for cell in column["versions"]:
            identity = Identity.model_validate(cell["identity"])
            free = [row for row in rows if row[1][index] is None]
            same = [row for row in free if any(is_same_build(identity, one) for one in row[0])]
            # Two versions may load the same, so a row that has this very one, or its original, comes first.
            same.sort(
                key=lambda row: {identity.arn, identity.copied_from}.isdisjoint(one.arn for one in row[0])
            )
            if not same:
                rows.append(([], [None] * len(columns)))
            identities, cells = same[0] if same else rows[-1]
            identities.append(identity)
            cells[index] = {"model_package": identity.arn} | {
                k: v for k, v in cell.items() if k != "identity"
            }
    table = [{**_heading(cells), "cells": cells} for _, cells in rows]
    table.sort(key=lambda row: -row["version"])
    return {
        "group": group,
        "targets": _targets(answers),
        "endpoints": [{k: v for k, v in column.items() if k != "versions"} for column in columns],
        "items": [
            row
            for index, row in enumerate(table)
            if index < _RECENT or any(c and c["serving"] for c in row["cells"])
        ],
    }


def _heading(cells: Sequence[Json | None]) -> Json:
    first = next(filter(None, cells))
    return {"version": first["version"], "model_package": first["model_package"]}


def _targets(answers: Sequence[Answer[Json]]) -> list[Json]:
    return [
        {
            "name": one.target,
            **{f: (one.value or {}).get(f) for f in ("account", "region")},
            "error": one.error,
        }
        for one in answers
    ]


def _items(answers: Sequence[Answer[Json]]) -> Iterator[Json]:
    for answer in answers:
        yield from ({"target": answer.target, **item} for item in (answer.value or {}).get("items", ()))
