"""The sandbox's shortcuts through moto change no answer. Run as a script, this file asks moto as it ships."""

import json
import subprocess
import sys

import boto3
from botocore.exceptions import ClientError

KEY = {"TableName": "things", "Key": {"pk": {"S": "a"}}}
CONDITIONS = [
    "n < :v",
    "(attribute_not_exists(n) OR n = :v) AND NOT contains(l, :v)",
    "#n BETWEEN :v AND :v OR size(l) IN (:v)",
    "((n = :v))",
    "n = :absent",
    "#absent = :v",
    "status = :v",
    "attribute_exists(n)",
]
UPDATES = [
    "SET n = if_not_exists(n, :v) + :v",
    "SET l = list_append(if_not_exists(l, :list), :list), m = :map",
    "SET m.x = :v REMOVE l[0], l[1]",
    "ADD #n :v",
    "SET n = :v, n = :v",
    "SET n = absent + :v",
    "SET pk = :v",
    "SET n = :huge",
    "SET = :v",
    "REMOVE m, n",
]


def requests():
    """Each text comes again with other values and other names, which a cache must not confuse."""
    for number, name in [("2", "n"), ("9", "n"), ("1", "other")]:
        v = {"N": number}
        values = {":v": v, ":list": {"L": [v, v]}, ":map": {"M": {"x": v}}, ":huge": {"S": "x" * 410_000}}
        for update in UPDATES:
            for condition in [None, *CONDITIONS] if update.startswith("ADD") else [None, CONDITIONS[0]]:
                text = f"{update} {condition}"
                request = {
                    "UpdateExpression": update,
                    "ConditionExpression": condition,
                    "ExpressionAttributeNames": {"#n": name} if "#n" in text else None,
                    "ExpressionAttributeValues": {key: one for key, one in values.items() if key in text},
                }
                yield {field: value for field, value in request.items() if value}
        yield {"UpdateExpression": "REMOVE m", "ExpressionAttributeValues": {":unused": v}}


def answers(client):
    client.create_table(
        TableName="things",
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "pk", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    for request in requests():
        try:
            yield client.update_item(**KEY, **request, ReturnValues="ALL_NEW")["Attributes"]
        except ClientError as error:
            yield error.response["Error"]["Code"], error.response["Error"]["Message"]
        except KeyError as error:
            yield "KeyError", str(error)
        yield client.get_item(**KEY).get("Item")


def test_expressions_mean_what_they_mean_to_moto(aws):
    plain = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=True)
    assert "ConditionalCheckFailedException" in plain.stdout
    assert "ValidationException" in plain.stdout
    assert json.loads(json.dumps(list(answers(aws.client("dynamodb"))))) == json.loads(plain.stdout)


if __name__ == "__main__":
    from moto import mock_aws

    with mock_aws():
        json.dump(list(answers(boto3.client("dynamodb"))), sys.stdout)
