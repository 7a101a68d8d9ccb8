"""The shape of a declaration, put together from AWS's own request shapes."""

from chalicelib.core.documents.shape import NAME, RequestShapes, Shape
from chalicelib.core.resources.component import MOST_COMPONENTS
from chalicelib.gates.window import DAYS
from chalicelib.parts import PARTS

_DAY = 24 * 3600
_TEXT = Shape("string", min=1, max=1024)
_TAG_TEXT = r"[\w .:/=+@-]*"


def shape_of_declaration(request: RequestShapes) -> Shape:
    group = request("sagemaker", "ListModelPackages").members["ModelPackageGroupName"]
    life_cycle = request("sagemaker", "UpdateModelPackage").members["ModelLifeCycle"].members
    stage = Shape(
        "structure", members={name: life_cycle[name] for name in ("Stage", "StageStatus")}
    ).requiring("Stage")
    track = Shape(
        "structure",
        members={"ModelPackageGroupName": group, "Version": Shape("integer", min=1), "ModelLifeCycle": stage},
        required=frozenset({"ModelPackageGroupName"}),
    )
    model = request("sagemaker", "CreateModel").without("ModelName", "Tags").plus(Track=track)
    return Shape(
        "structure",
        members={
            "EndpointName": NAME,
            "Account": Shape("string", pattern=r"[0-9]{12}"),
            "Region": Shape("string", pattern=r"[a-z]+(-[a-z]+)+-[0-9]+"),
            "Models": Shape("map", key=NAME, item=model),
            "EndpointConfig": request("sagemaker", "CreateEndpointConfig").without(
                "EndpointConfigName", "Tags"
            ),
            "Tags": Shape(
                "map",
                key=Shape("string", min=1, max=128, pattern=_TAG_TEXT),
                item=Shape("string", max=256, pattern=_TAG_TEXT),
                max=48,  # AWS allows 50, and two are sagekeeper's.
            ),
            "DeploymentConfig": request("sagemaker", "UpdateEndpoint").members["DeploymentConfig"],
            "InferenceComponents": Shape(
                "map", key=NAME, item=_component(request).plus(Track=track), max=MOST_COMPONENTS
            ),
            **{part.block: part.shape(request) for part in PARTS},
            "Policy": _POLICY.plus(Verify=_verify(request)),
        },
        required=frozenset({"EndpointName"}),
    )


def _component(request: RequestShapes) -> Shape:
    created = request("sagemaker", "CreateInferenceComponent").without(
        "InferenceComponentName", "EndpointName", "Tags"
    )
    return created.plus(
        DeploymentConfig=request("sagemaker", "UpdateInferenceComponent").members["DeploymentConfig"]
    )


def _verify(request: RequestShapes) -> Shape:
    invoke = request("sagemaker-runtime", "InvokeEndpoint").without("EndpointName").plus(ExpectMatch=_TEXT)
    return Shape(
        "structure",
        members={
            "Invoke": Shape("list", item=invoke, max=10),
            "Alarms": Shape("list", item=Shape("string", min=1, max=255), max=100),
            "BakeSeconds": Shape("integer", min=0, max=_DAY),
            "Metrics": Shape(
                "structure",
                switch=True,
                members={
                    "MaxErrorRate": Shape("float", min=0, max=1),
                    "MaxLatencyMs": Shape("float", min=1),
                    "MinInvocations": Shape("integer", min=1),
                },
            ),
        },
    )


def _choice(*values: str) -> Shape:
    return Shape("string", enum=values)


_POLICY = Shape(
    "structure",
    members={
        "Mode": _choice("manage", "observe"),
        "OnDrift": _choice("alert", "heal"),
        "OnApproval": _choice("deploy", "hold"),
        "OnRejection": _choice("alert", "rollback"),
        "TakeOver": Shape("boolean"),
        "Ignore": Shape("list", item=_TEXT, max=100),
        "SlackChannel": Shape("string", min=1, max=80, pattern=r"[a-zA-Z0-9_.-]+"),
        "After": Shape(
            "structure",
            members={
                "Stack": NAME,
                "EndpointName": NAME,
                "SoakSeconds": Shape("integer", min=0, max=90 * _DAY),
            },
            or_list_of=5,
        ).requiring("EndpointName"),
        "Window": Shape(
            "structure",
            members={
                "Days": Shape("list", item=_choice(*DAYS), min=1),
                "From": _TEXT,
                "Until": _TEXT,
                "Timezone": _TEXT,
            },
        ),
    },
)
