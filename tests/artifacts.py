"""Artifacts and images that really are in the sandbox's S3 and ECR."""

import json


def upload(world, label, content="first", key=None):
    s3 = world.box.client("s3")
    s3.create_bucket(Bucket="models")
    world.advance(2)
    return s3.put_object(Bucket="models", Key=key or f"{label}.tar.gz", Body=content.encode())["ETag"].strip(
        '"'
    )


def push(world, content, tag="1", **manifest):
    ecr = world.box.client("ecr")
    if content == "first":
        ecr.create_repository(repositoryName="churn")
    world.advance(2)
    manifest = json.dumps({"layers": [content], **manifest})
    return ecr.put_image(repositoryName="churn", imageTag=tag, imageManifest=manifest)["image"]["imageId"][
        "imageDigest"
    ]


def answer(world, **target):
    reply = world.box.client("sagemaker-runtime").invoke_endpoint(EndpointName="churn", Body=b"1", **target)
    return json.load(reply["Body"])
