"""Spares botocore the work that makes no difference to a request that never leaves the process.

Validation, serialisation, retries and parsing are untouched. A sandbox lives for a few hundred calls, so
botocore's own caches would be cold for most of them: importing this module makes them last for the process.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from botocore import hooks
from botocore.awsrequest import AWSPreparedRequest
from botocore.client import ClientCreator

from sagekeeper.sandbox.aws.catalog import LOADER, service_model

_creator: Any = ClientCreator
_hooks: Any = hooks
_load_service_model, _create_methods = _creator._load_service_model, _creator._create_methods
_inspect_for_kwargs = _hooks.accepts_kwargs
_methods: dict[Any, dict[str, Any]] = {}
_endpoints: dict[str, Any] = {}


def shorten(client: Any, authorization: Callable[[str], str]) -> None:
    """For the JSON protocol, which nearly every call uses."""
    model = client.meta.service_model
    if model.resolved_protocol == "json":
        _resolve_endpoint_once(client)
        _send_as_serialised(client, authorization(model.signing_name))


def _send_as_serialised(client: Any, authorization: str) -> None:
    """Leaves out the step that signs, and with it the events `request-created` and `before-sign`."""
    agent = f"{client.meta.config.user_agent} {client.meta.config.user_agent_extra or ''}".strip()

    def create_request(serialised: dict[str, Any], _operation: Any) -> AWSPreparedRequest:
        headers: Any = {**serialised["headers"], "Authorization": authorization, "User-Agent": agent}
        return AWSPreparedRequest(serialised["method"], serialised["url"], headers, serialised["body"], False)

    client._endpoint.create_request = create_request
    # It draws an id for a header that the same step would add.
    client._endpoint._update_retries_context = lambda *_: None
    client._user_agent_creator.to_string = lambda: agent


def _resolve_endpoint_once(client: Any) -> None:
    """The sandbox reads no host name."""
    resolver, url = client._ruleset_resolver, client.meta.endpoint_url
    resolve = resolver.construct_endpoint

    def remembered(**call: Any) -> Any:
        if url not in _endpoints:
            _endpoints[url] = resolve(**call)
        return _endpoints[url]

    resolver.construct_endpoint = remembered


def _shared_model(creator: Any, service_name: str, api_version: str | None = None) -> Any:
    if creator._loader is LOADER and api_version is None:
        return service_model(service_name)
    return _load_service_model(creator, service_name, api_version)


def _shared_methods(creator: Any, model: Any) -> Any:
    if creator._loader is not LOADER:
        return _create_methods(creator, model)
    if model not in _methods:
        _methods[model] = _create_methods(creator, model)
    return dict(_methods[model])


def _accepts_kwargs(handler: Any) -> Any:
    code = getattr(handler, "__code__", None)
    return (code and code.co_flags & inspect.CO_VARKEYWORDS) or _inspect_for_kwargs(handler)


_creator._load_service_model = _shared_model
_creator._create_methods = _shared_methods
# Every session renames events by the same table.
_hooks.EventAliaser._alias_event_name = staticmethod(cache(_hooks.EventAliaser(None)._alias_event_name))
# Every session registers the same two hundred handlers, and inspects the signature of each.
_hooks.accepts_kwargs = _accepts_kwargs
