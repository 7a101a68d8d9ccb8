"""The checks that go by the service's own report of its health."""

from datetime import datetime, timedelta

from chalicelib.domain.blindness import BlindSpot
from chalicelib.version import VERSION
from sagekeeper.cli.doctor.alerts import app_fix
from sagekeeper.cli.doctor.checks import Check, Verdict
from sagekeeper.cli.outcome import Json
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.views.status import when

_PATIENCE = timedelta(minutes=15)
_SLACK_POLLS, _SLACK_PAUSE = 30, 2


def version(health: Json) -> Check:
    said = f"{health['installation']} runs {health['version']} in {health['account']}, {health['region']}."
    if health["version"] == VERSION:
        return Check("version", Verdict.OK, said)
    fix = "Upgrade the older one: the command with pip, or the stack with `sagekeeper package` and a deployment."
    return Check("version", Verdict.WARNING, f"{said} This command is {VERSION}.", fix)


def grants(health: Json, parameters: dict[str, str]) -> list[Check]:
    def grant(name: str, parameter: str, without: str) -> Check:
        if health[f"allow_{name}"]:
            return Check(name, Verdict.OK, "Granted.")
        return Check(name, Verdict.WARNING, f"Not granted, so {without}.", f"Deploy with {parameter}=true.")

    rollouts = grant("rollouts", "AllowRollouts", "endpoints are only watched")
    if health["allow_rollouts"] and parameters.get("ExecutionRoleArns") == "":
        said = "Granted, but no role may be passed to SageMaker, so AWS will refuse every new model."
        rollouts = Check(
            "rollouts", Verdict.WARNING, said, "Deploy with your models' roles in ExecutionRoleArns."
        )
    return [rollouts, grant("cleanup", "AllowCleanup", "what dangles is only listed")]


def sweep(health: Json, installed: datetime | None) -> Check:
    now, last = datetime.fromisoformat(health["now"]), health["last_sweep_at"]
    fix = f"See that the stack's Sweep rule is enabled, and read its log: {_log(health)}"
    if last is None:
        if installed and now - installed > _PATIENCE:
            return Check("sweep", Verdict.FAILED, "None has ever finished.", fix)
        wait = f"The first is due 5 minutes after installing. If that has passed: {fix}"
        return Check("sweep", Verdict.WARNING, "None has finished yet.", wait)
    said = f"The last one finished at {when(last)} UTC."
    if now - datetime.fromisoformat(last) > _PATIENCE:
        return Check("sweep", Verdict.FAILED, f"{said} One is due every 5 minutes.", fix)
    if spots := health["blind_spots"]:
        return _blind(health, said, spots)
    return Check("sweep", Verdict.OK, said)


def _blind(health: Json, said: str, spots: list[Json]) -> Check:
    causes = " ".join(
        f"Since {when(spot.since.isoformat())} UTC: {spot.description}"
        for spot in map(BlindSpot.model_validate, spots)
    )
    fix = (
        "If a call is denied, look for a service control policy, a permissions boundary or an edit to the "
        f"workers' roles. Otherwise read the log: {_log(health)}"
    )
    verdict = Verdict.FAILED if health["blind"] else Verdict.WARNING
    return Check("sweep", verdict, f"{said} It could not see everything. {causes}", fix)


def slack(health: Json) -> Check:
    count, oldest = health["undelivered_alerts"], health["oldest_undelivered_at"]
    if not count:
        return Check("slack", Verdict.OK, "No alert is waiting. --slack sends a test message.")
    said = f"Alerts waiting: {count}, the oldest since {when(oldest)} UTC."
    if error := health["slack_error"]:
        store = f"aws ssm put-parameter --name {health['slack_path']}/default --type SecureString --overwrite --value URL"
        fix = f"Store a working webhook, and they follow within 10 minutes: {store}"
        return Check("slack", Verdict.FAILED, f"{said} {error}", app_fix(health) or fix)
    if datetime.fromisoformat(health["now"]) - datetime.fromisoformat(oldest) > _PATIENCE:
        return Check("slack", Verdict.FAILED, said, f"Read the workers' log: {_log(health)}")
    return Check("slack", Verdict.OK, f"{said} They are on their way.")


def slack_test(shell: Shell) -> Check:
    health = shell.api.call("POST", "/health/slack")
    for _ in range(_SLACK_POLLS):
        shell.wait(_SLACK_PAUSE)
        health = shell.api.call("GET", "/health")
        if not health["undelivered_alerts"]:
            return Check("slack", Verdict.OK, "Slack accepted the test message.")
        if health["slack_error"]:
            return slack(health)
    said = "The test message was still waiting after a minute."
    return Check("slack", Verdict.FAILED, said, f"Read the workers' log: {_log(health)}")


def _log(health: Json) -> str:
    return f"aws logs tail /sagekeeper/{health['installation']} --since 1h"
