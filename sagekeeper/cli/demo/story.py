"""The story that the demo tells. It stops with an error if anything turns out otherwise."""

import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from sagekeeper.cli.demo.stage import Run, Stage
from sagekeeper.cli.outcome import Exit
from sagekeeper.cli.terminal import Terminal
from sagekeeper.sandbox.core import Sandbox

_ROLE = "arn:aws:iam::123456789012:role/serving"
_IMAGE = "123456789012.dkr.ecr.us-east-1.amazonaws.com/xgboost:1"
_BUCKET = "sagemaker-demo"
_MINUTE = 60

_CHURN = f"""\
EndpointName: churn
Models:
  main:
    Track: {{ModelPackageGroupName: churn}}
    ExecutionRoleArn: {_ROLE}
  baseline:
    PrimaryContainer: {{Image: "{_IMAGE}", ModelDataUrl: "s3://{_BUCKET}/baseline.tar.gz"}}
    ExecutionRoleArn: {_ROLE}
EndpointConfig:
  ProductionVariants:
    - {{VariantName: a, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 2, InitialVariantWeight: 9}}
    - {{VariantName: b, ModelName: baseline, InstanceType: ml.m5.large, InitialInstanceCount: 1}}
"""
_LLM = f"""\
EndpointName: llm
Models:
  chat:
    Track: {{ModelPackageGroupName: chat}}
    ExecutionRoleArn: {_ROLE}
EndpointConfig:
  ExecutionRoleArn: {_ROLE}
  ProductionVariants: [{{VariantName: gpu, InstanceType: ml.g5.xlarge, InitialInstanceCount: 1}}]
InferenceComponents:
  chat:
    VariantName: gpu
    Specification: {{ModelName: chat, ComputeResourceRequirements: {{MinMemoryRequiredInMb: 4096}}}}
    RuntimeConfig: {{CopyCount: 1}}
"""
_RISK = f"""\
EndpointName: risk
Models:
  main:
    PrimaryContainer: {{Image: "{_IMAGE}", ModelDataUrl: "s3://{_BUCKET}/risk/model.tar.gz"}}
    ExecutionRoleArn: {_ROLE}
EndpointConfig:
  ProductionVariants: [{{VariantName: all, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 1}}]
"""
_PRICING = f"""\
EndpointName: pricing
Models:
  main:
    Track: {{ModelPackageGroupName: pricing}}
    ExecutionRoleArn: {_ROLE}
EndpointConfig:
  ProductionVariants: [{{VariantName: live, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 4}}]
"""
_FRAUD = "EndpointName: fraud\nPolicy: {OnDrift: heal}\n"


PARAMETERS = {"CleanupGraceHours": "1"}


def tell(box: Sandbox, out: Terminal, run: Run) -> None:
    out.say("sagekeeper on a simulated AWS: every command and call is real, and only the clock is fast.")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        stage = Stage(box, out, run)
        _fill_the_account(stage)
        for scene in (
            _declare,
            _approve,
            _bad_approval,
            _stale_config,
            _overwritten_artifact,
            _moved_by_hand,
            _broken_model,
            _weights,
            _ramp,
            _rollback,
            _resize,
            _component,
            _adopt,
            _clean_up,
        ):
            scene(stage)
    out.say()
    out.say("To try it with your own files: ", ("sagekeeper sandbox", "bold cyan"))


def _declare(stage: Stage) -> None:
    stage.scene("Declare an endpoint that follows a package group")
    stage.sagemaker.create_model_package_group(ModelPackageGroupName="churn")
    _write(stage, "churn.yaml", _CHURN)
    stage.command("apply churn.yaml --yes")


def _approve(stage: Stage) -> None:
    stage.scene("Approve a version, and it deploys")
    for version in ("v1", "v2"):
        _register(stage, version)
        stage.invoke("churn", version, TargetVariant="a")


def _bad_approval(stage: Stage) -> None:
    stage.scene("A bad approval is turned back, with nothing set up")
    stage.sagemaker.create_model_package_group(ModelPackageGroupName="pricing")
    _register(stage, "v1", "pricing")
    _write(stage, "pricing.yaml", _PRICING)
    stage.command("apply pricing.yaml --yes")
    stage.tell(
        "It gets 600 requests a minute. The next version passes its health check, and fails every request."
    )
    stage.box.fault({"traffic": {"endpoint": "pricing", "per_minute": 600}})
    stage.box.fault({"behaviour": {"match": "pricing-v2", "error_rate": 1}})
    stage.wait(5 * _MINUTE)
    _register(stage, "v2", "pricing")
    stage.box.clear_faults()
    stage.invoke("pricing", "pricing-v1")


def _stale_config(stage: Stage) -> None:
    stage.scene("A config is created again under the same name")
    stage.tell("Another tool owns the endpoint fraud. sagekeeper is told only to keep it true to its config.")
    _build(stage, "fraud", "old")
    _write(stage, "fraud.yaml", _FRAUD)
    stage.command("apply fraud.yaml --yes")
    stage.tell("That tool deletes the config, creates it again with a new model, and reports success.")
    stage.sagemaker.delete_endpoint_config(EndpointConfigName="fraud")
    stage.wait(20)
    _create_config(stage, "fraud", "new")
    stage.wait(_MINUTE)
    stage.invoke("fraud", "old")
    stage.wait(25 * _MINUTE)
    stage.invoke("fraud", "new")


def _overwritten_artifact(stage: Stage) -> None:
    stage.scene("An artifact is overwritten")
    s3: Any = stage.box.client("s3")
    place = {"Bucket": _BUCKET, "Key": "risk/model.tar.gz"}
    approved = s3.put_object(**place, Body=b"the approved model")["ETag"].strip('"')
    _write(stage, "risk.yaml", _RISK)
    stage.command("apply risk.yaml --yes")
    stage.tell("A training job writes to the same key. SageMaker shows no change, and no event is sent.")
    retrained = s3.put_object(**place, Body=b"last night's model")["ETag"].strip('"')
    stage.wait(60 * _MINUTE)
    stage.invoke("risk", approved)
    stage.command("rollout risk --restart --reason 'the new model is wanted'")
    stage.invoke("risk", retrained)


def _moved_by_hand(stage: Stage) -> None:
    stage.scene("Somebody moves an endpoint by hand, and the alert says who")
    stage.sagemaker.create_endpoint_config(
        EndpointConfigName="by-hand",
        ProductionVariants=[
            one | {"InstanceType": "ml.c5.large"} for one in _config_of(stage, "churn")["ProductionVariants"]
        ],
    )
    stage.sagemaker.update_endpoint(EndpointName="churn", EndpointConfigName="by-hand")
    stage.wait(8 * _MINUTE)
    stage.command("history churn --at 10m")
    stage.command("rollout churn")


def _config_of(stage: Stage, endpoint: str) -> Any:
    name = stage.sagemaker.describe_endpoint(EndpointName=endpoint)["EndpointConfigName"]
    return stage.sagemaker.describe_endpoint_config(EndpointConfigName=name)


def _broken_model(stage: Stage) -> None:
    stage.scene("A broken version fails once, and is blocked")
    _register(stage, "v3-broken")
    stage.tell("Half an hour later it has not been tried again.")
    stage.wait(30 * _MINUTE)
    stage.command("status churn", expect=Exit.PENDING)
    stage.invoke("churn", "v2", TargetVariant="a")


def _weights(stage: Stage) -> None:
    stage.scene("Weights shift in place, with no second fleet")
    stage.box.calls.clear()
    stage.command("rollout churn --weight a=1 --weight b=0 --reason 'the baseline has done its job'")
    writes = [
        c.operation
        for c in stage.box.calls
        if c.service == "sagemaker" and c.operation.startswith(("Cr", "Up"))
    ]
    stage.tell(f"Writes to SageMaker: {', '.join(writes)}")
    stage.invoke("churn", "variant a")


def _ramp(stage: Stage) -> None:
    stage.scene("A ramp turns back on evidence")
    stage.tell("Somebody wants the baseline back. It is healthy, but now fails one request in a hundred.")
    stage.box.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    stage.box.fault({"behaviour": {"match": "baseline", "error_rate": 0.01}})
    stage.command("rollout churn --ramp b=10,25,50,100 --every 10m", expect=Exit.ERROR)
    stage.box.clear_faults()
    stage.invoke("churn", "variant a")


def _rollback(stage: Stage) -> None:
    stage.scene("Roll back")
    stage.command("rollback churn --reason 'v2 scores badly'")
    stage.invoke("churn", "v1")
    stage.command("status", expect=Exit.PENDING)


def _resize(stage: Stage) -> None:
    stage.scene("An autoscaled variant changes its instance type")
    stage.tell("Another tool autoscales variant a, and it has grown to five instances.")
    scaling: Any = stage.box.client("application-autoscaling")
    target = {"ServiceNamespace": "sagemaker", "ResourceId": "endpoint/churn/variant/a"}
    scaled = target | {"ScalableDimension": "sagemaker:variant:DesiredInstanceCount"}
    scaling.register_scalable_target(**scaled, MinCapacity=5, MaxCapacity=10)
    metric = {"PredefinedMetricType": "SageMakerVariantInvocationsPerInstance"}
    tracking = {"TargetValue": 100, "PredefinedMetricSpecification": metric}
    scaling.put_scaling_policy(
        **scaled,
        PolicyName="load",
        PolicyType="TargetTrackingScaling",
        TargetTrackingScalingPolicyConfiguration=tracking,
    )
    stage.wait(3 * _MINUTE)
    Path("churn.yaml").write_text(_CHURN.replace("ml.m5.large", "ml.c5.xlarge", 1), encoding="utf-8")
    # The edit deploys, but the file still names the baseline, which its ramp has shown to be bad.
    stage.command("apply churn.yaml --yes", expect=Exit.PENDING)
    names = [
        policy["PolicyName"] for policy in scaling.describe_scaling_policies(**target)["ScalingPolicies"]
    ]
    stage.tell(f"Its scaling policies now: {', '.join(names)}")
    stage.invoke("churn", "v1")


def _component(stage: Stage) -> None:
    stage.scene("An inference component rolls forward")
    stage.sagemaker.create_model_package_group(ModelPackageGroupName="chat")
    _register(stage, "v1", "chat")
    _write(stage, "llm.yaml", _LLM)
    stage.command("apply llm.yaml --yes")
    _register(stage, "v2", "chat")
    stage.invoke("llm", "chat-v2", InferenceComponentName="chat")


def _adopt(stage: Stage) -> None:
    stage.scene("Adopt an endpoint that somebody else built, roll it forward, and roll it back")
    _build(stage, "search", "original")
    stage.command("adopt search --out .")
    file = Path("search.yaml")
    _show(stage, file)
    stage.command("apply search.yaml --yes")
    stage.tell("So far it is only observed. In search.yaml, Mode becomes manage.")
    observed = file.read_text(encoding="utf-8")
    file.write_text(observed.replace("Mode: observe", "Mode: manage"), encoding="utf-8")
    stage.command("apply search.yaml --yes")
    stage.invoke("search", "search-original")
    stage.command(f"rollout search --artifact main={_upload(stage, 'search-retrained')}")
    stage.invoke("search", "search-retrained")
    stage.command("rollback search --reason 'the original ranked better'")
    stage.invoke("search", "search-original")
    stage.command("history search --revisions")


def _clean_up(stage: Stage) -> None:
    stage.scene("Clean up what the rollouts left behind")
    stage.tell("An hour passes, which is this demo's grace period. The default is a day.")
    stage.wait(61 * _MINUTE)
    stage.command("cleanup")
    stage.invoke("churn", "v1")


def _fill_the_account(stage: Stage) -> None:
    ecr = stage.box.client("ecr")
    ecr.create_repository(repositoryName="xgboost")
    ecr.put_image(repositoryName="xgboost", imageTag="1", imageManifest='{"layers": ["xgboost"]}')
    stage.box.client("s3").create_bucket(Bucket=_BUCKET)
    _upload(stage, "baseline")


def _upload(stage: Stage, label: str) -> str:
    stage.box.client("s3").put_object(Bucket=_BUCKET, Key=f"{label}.tar.gz", Body=label.encode())
    return f"s3://{_BUCKET}/{label}.tar.gz"


def _write(stage: Stage, name: str, content: str) -> None:
    Path(name).write_text(content, encoding="utf-8")
    _show(stage, Path(name))


def _show(stage: Stage, file: Path) -> None:
    stage.out.say((f"$ cat {file}", "bold cyan"))
    stage.out.say((file.read_text(encoding="utf-8").rstrip(), "dim"))


def _register(stage: Stage, label: str, group: str = "churn") -> None:
    containers = [{"Image": _IMAGE, "ModelDataUrl": _upload(stage, f"{group}-{label}")}]
    arn = stage.sagemaker.create_model_package(
        ModelPackageGroupName=group,
        ModelApprovalStatus="PendingManualApproval",
        InferenceSpecification={"Containers": containers},
    )["ModelPackageArn"]
    stage.sagemaker.update_model_package(ModelPackageArn=arn, ModelApprovalStatus="Approved")
    stage.tell(f"Somebody approves {arn.partition('/')[2]} in the model registry.")
    stage.wait(12 * _MINUTE)


def _build(stage: Stage, name: str, label: str) -> None:
    _create_config(stage, name, label)
    stage.sagemaker.create_endpoint(EndpointName=name, EndpointConfigName=name)
    stage.wait(11 * _MINUTE)


def _create_config(stage: Stage, name: str, label: str) -> None:
    container = {"Image": _IMAGE, "ModelDataUrl": _upload(stage, f"{name}-{label}")}
    stage.sagemaker.create_model(
        ModelName=f"{name}-{label}", ExecutionRoleArn=_ROLE, PrimaryContainer=container
    )
    variant = {
        "VariantName": "all",
        "ModelName": f"{name}-{label}",
        "InstanceType": "ml.m5.large",
        "InitialInstanceCount": 1,
    }
    stage.sagemaker.create_endpoint_config(EndpointConfigName=name, ProductionVariants=[variant])
