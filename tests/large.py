"""An endpoint with many components that another tool made, and the declaration that adopts it."""

from tests.world import ROLE, ROLLOUT, component, hosting, model, tracked, variant


def small(model_name):
    body = component(model_name)
    body["Specification"]["ComputeResourceRequirements"] = {"MinMemoryRequiredInMb": 128}
    return body


def build(world, count, groups=1):
    """Component cN serves the model m-N. The first `groups` of them load version 1 of their group gN."""
    document = hosting(
        {f"c{n}": small(f"k{n}") for n in range(count)},
        {f"k{n}": tracked(f"g{n}") if n < groups else model(f"m-{n}") for n in range(count)},
    )
    host = variant("gpu", None, kind="ml.g5.xlarge")
    document["EndpointConfig"]["ProductionVariants"] = [host]
    world.create_config("hosting", [host], ExecutionRoleArn=ROLE)
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="hosting")
    world.advance(ROLLOUT)
    for n in range(count):
        if n < groups:
            container = {"ModelPackageName": world.register("v1", group=f"g{n}")}
            world.sm.create_model(ModelName=f"m-{n}", ExecutionRoleArn=ROLE, PrimaryContainer=container)
        else:
            world.create_model(f"m-{n}")
    world.advance(10)
    for n in range(count):
        world.sm.create_inference_component(
            InferenceComponentName=f"c{n}", EndpointName="churn", **small(f"m-{n}")
        )
    world.advance(ROLLOUT)
    return document


def until_in_sync(world):
    return world.until(lambda: world.box.api("GET", "/endpoints/churn").json.get("sync") == "in_sync", 30)
