"""moto's DynamoDB, without the work that it repeats on every call.

moto parses each expression twice a call, which costs more than all else that it does. Here its own parsers
read each text once. Importing this module changes moto for the whole process.
"""

import copy
import json
from functools import lru_cache
from typing import Any

from moto.core.exceptions import JsonRESTError, ServiceException
from moto.dynamodb import comparisons
from moto.dynamodb.parsing.ast_nodes import DepthFirstTraverser, Node  # type: ignore[attr-defined]
from moto.dynamodb.parsing.expressions import UpdateExpressionParser  # type: ignore[attr-defined]
from moto.dynamodb.responses import DynamoHandler

from sagekeeper.sandbox.aws.account import HERE
from sagekeeper.sandbox.aws.wire import Request, Response

_JSON = {"content-type": "application/x-amz-json-1.0"}
_ITEM_CALLS = {
    "GetItem": "get_item",
    "BatchGetItem": "batch_get_item",
    "PutItem": "put_item",
    "UpdateItem": "update_item",
    "DeleteItem": "delete_item",
    "Query": "query",
}


def answer_directly(request: Request) -> Response | None:
    """Calls moto's handler for an item without its routing and serialisers, which take most of its time.

    Binary values need those, and so do some errors. A call that fails has changed nothing, so it is made again.
    """
    method = _ITEM_CALLS.get(request.headers.get("x-amz-target", "").rpartition(".")[2])
    if method is None or b'"B":' in request.body or b'"BS":' in request.body:
        return None
    handler: Any = DynamoHandler()
    handler.current_account, handler.region, handler.body = (
        HERE.account,
        HERE.region,
        json.loads(request.body),
    )
    try:
        body = json.dumps(getattr(handler, method)().result or {})
    except JsonRESTError as error:
        return Response(error.code, error.get_body().encode(), _JSON)
    except (ServiceException, KeyError, TypeError):
        return None
    return Response(200, body.encode(), _JSON)


class _TreeParser(comparisons.ConditionExpressionParser):
    """Stops at the syntax tree, short of moto's last step, which turns it into a test of an item."""

    def _make_op_condition(self, node: Any) -> Any:
        return node


@lru_cache(maxsize=1024)
def _tree(text: str, names: tuple[tuple[str, str], ...], values: tuple[str, ...]) -> tuple[Any, _TreeParser]:
    """The tree depends on which values are given, but not on what they are."""
    parser = _TreeParser(text, dict(names), {name: {} for name in values})
    return parser.parse(), parser


class _ConditionParser(comparisons.ConditionExpressionParser):
    def parse(self) -> Any:
        if not self.condition_expression:
            return super().parse()
        names, values = self.expression_attribute_names or {}, self.expression_attribute_values or {}
        tree, parser = _tree(self.condition_expression, tuple(names.items()), tuple(values))
        self.expr_attr_names_found += parser.expr_attr_names_found
        self.expr_attr_values_found += parser.expr_attr_values_found
        return self._make_op_condition(tree)

    def _make_operand(self, node: Any) -> Any:
        if node.kind == self.Kind.EXPRESSION_ATTRIBUTE_VALUE:
            node = node._replace(value=self._lookup_expression_attribute_value(node.text))
        return super()._make_operand(node)


def _copy_update(node: Any, memo: dict[int, Any]) -> Any:
    """moto works on a copy of an update's tree. This is `deepcopy`'s result, without its detour through pickle."""
    twin = object.__new__(type(node))
    vars(twin).update(vars(node))
    if node.children is not None:
        twin.children = [
            _copy_update(child, memo) if Node in type(child).__mro__ else copy.deepcopy(child, memo)
            for child in node.children
        ]
        for child in twin.children:
            if Node in type(child).__mro__:
                child.parent = twin
    return twin


def _traverse(traverser: Any, root: Any) -> Any:
    """moto's walk of an update, which it takes ten times, without listing the kinds of interest at each node."""
    kinds = frozenset(traverser.nodes_to_be_processed())

    def visit(node: Any, place: int) -> Any:
        ancestry = type(node).__mro__
        if Node in ancestry:
            parent = node.parent
            for number, child in enumerate(node.children or ()):
                traverser.pre_processing_of_child(node, number)
                visit(child, number)
            if not kinds.isdisjoint(ancestry):
                node = traverser.process(node)
                node.parent = parent
                if parent:
                    parent.children[place] = node
        return node

    return visit(root, -1)


DepthFirstTraverser.traverse = _traverse
comparisons.ConditionExpressionParser = _ConditionParser  # type: ignore[misc]
UpdateExpressionParser.make = lru_cache(maxsize=1024)(UpdateExpressionParser.make)
Node.__deepcopy__ = _copy_update
