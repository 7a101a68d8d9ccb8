import json

import pytest

from tests.stack.audit import Audit, unused_writes
from tests.stack.iam import roles
from tests.world import ROLE, World

_USED = "iam_actions"
_used_so_far = set()


@pytest.fixture
def world(sandbox, record_property):
    """Whatever a test does, no handler may fail or overstep its role, and no message may end up dead."""
    audit = Audit(roles(**sandbox.parameters))
    sandbox.on_call.append(audit)
    yield World(sandbox)
    # A report's properties reach the main process under xdist too.
    record_property(_USED, sorted(audit.used))
    if audit.refused:
        pytest.fail("\n".join(sorted(audit.refused)), pytrace=False)
    for line in sandbox.logs:
        if "Traceback" in line:
            pytest.fail(json.loads(line)["exception"][-1200:], pytrace=False)
    assert sandbox.errors == []
    assert sandbox.dead_letters == []


@pytest.fixture
def deployed(world):
    """The endpoint churn, serving version 1 of the group that it tracks."""
    world.deploy()
    world.forget_the_past()
    return world


def pytest_runtest_logreport(report):
    _used_so_far.update(dict(report.user_properties).get(_USED, ()))


def pytest_sessionfinish(session, exitstatus):
    """After the whole suite has passed, fails the run if a role has a write that nothing needed."""
    config = session.config
    if exitstatus != pytest.ExitCode.OK or hasattr(config, "workerinput") or not _runs_everything(config):
        return
    key = "arn:aws:kms:us-east-1:123456789012:key/any"
    everything = {"ExecutionRoleArns": ROLE, "KmsKeyArns": key, "CleanupPrefixes": "any"}
    if unused := unused_writes(roles(AllowRollouts="true", AllowCleanup="true", **everything), _used_so_far):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        reporter.write_line(f"\nFAILED: granted, but used by no scenario: {', '.join(unused)}", red=True)


def _runs_everything(config):
    narrowing = ("keyword", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
    not_running = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
    asked = {(config.invocation_params.dir / path).resolve() for path in config.args}
    whole = {config.rootpath.resolve(), config.rootpath.resolve() / "tests"}
    # The default marker expression is one of the words of addopts.
    enough_marks = config.getoption("markexpr") in ("", "not long", *config.getini("addopts"))
    return (
        bool(asked & whole)
        and enough_marks
        and not any(config.getoption(name, None) for name in narrowing + not_running)
    )
