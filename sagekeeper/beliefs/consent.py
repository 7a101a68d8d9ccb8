"""Says what a run in a real account will do, and asks."""

import sys

from botocore.exceptions import BotoCoreError, ClientError

from sagekeeper.beliefs.account import BUSY_SECONDS
from sagekeeper.beliefs.trial import TAG, Trial
from sagekeeper.cli.terminal import Terminal


class NotStarted(Exception):
    """Nothing was created."""


def ask(terminal: Terminal, trial: Trial, *, agreed: bool) -> str:
    """Returns the account's number, if the run may go on."""
    settings, account = trial.settings, trial.account
    try:
        caller = account.call("sts", "get_caller_identity", {})
    except (BotoCoreError, ClientError) as error:
        raise NotStarted(f"Could not find out whose account this is: {error}") from None
    number: str = caller["Account"]
    if (owner := settings.role.split(":")[4]) != number:
        raise NotStarted(f"--role is in account {owner}, but the credentials are for account {number}.")
    terminal.say(f"""\
Account  {number} in {account.region}, at {account.client("sagemaker").meta.endpoint_url}
Caller   {caller["Arn"]}
Names    begin {settings.prefix}, and the tag {TAG} has that value

This will create:
  - 3 endpoints, one after another, with at most 3 {settings.instance_type} instances at once
    (and 1 {settings.other_instance_type}, if AWS accepts a change that it is believed to refuse)
  - 2 inference components, a scalable target with a policy, and 3 alarms
  - about 30 models and configs, and a package group with one approved version
  - a monitoring job definition, and a schedule that is deleted before it runs
  - a small object under {trial.s3_url("")}

Expect about 2 to 3 hours, with the instances billed. Your credentials must last that long.
Any one wait is given up after {BUSY_SECONDS // 60} minutes.
All of it is deleted, after a failure or Ctrl-C too. The containers' logs in CloudWatch stay,
and so does the role that Application Auto Scaling makes for itself on first use.
""")
    if agreed:
        return number
    if not sys.stdin.isatty():
        raise NotStarted("There is no terminal to ask on. Pass --yes to go ahead.")
    try:
        answer = input("Type yes to go ahead: ")
    except (EOFError, KeyboardInterrupt):
        answer = ""
    if answer.strip().lower() != "yes":
        raise NotStarted("The answer was not yes.")
    return number
