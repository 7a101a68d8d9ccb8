"""What AWS cannot do to an endpoint that exists."""

from chalicelib.core.changes.plan import Refused
from chalicelib.core.documents.normal_form import variants
from chalicelib.core.resources.content import named_models
from chalicelib.core.values import Json

_WAY_OUT = "Declare an endpoint with another name instead."


def check_update(old: Json, new: Json) -> None:
    if serverless(new) and not serverless(old):
        raise Refused("impossible", f"AWS cannot make a real-time endpoint serverless. {_WAY_OUT}")
    if ("AsyncInferenceConfig" in old) != ("AsyncInferenceConfig" in new):
        raise Refused(
            "impossible", f"AWS cannot add or remove AsyncInferenceConfig on an endpoint. {_WAY_OUT}"
        )
    if bool(named_models(old)) != bool(named_models(new)):
        raise Refused(
            "impossible", f"An endpoint has either model variants or inference components. {_WAY_OUT}"
        )
    before = dict(variants(old))
    for path, variant in variants(new):
        field = "AcceleratorPartitionLayouts"
        if path in before and before[path].get(field) != variant.get(field):
            raise Refused(
                "impossible", f"AWS cannot change or reorder {path}.{field} on an endpoint. {_WAY_OUT}"
            )


def serverless(config: Json) -> bool:
    return any("ServerlessConfig" in variant for _, variant in variants(config))
