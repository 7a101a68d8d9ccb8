"""scripts/test-aws."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import boto3
from botocore.exceptions import BotoCoreError

from sagekeeper.beliefs import consent, report, suite
from sagekeeper.beliefs.account import Account
from sagekeeper.beliefs.options import parse, settings_for
from sagekeeper.beliefs.simulated import simulated_trial
from sagekeeper.beliefs.trial import Trial
from sagekeeper.cli.terminal import Terminal, text

_INTERRUPTED = 130


def main(arguments: Sequence[str], sleep: Callable[[float], None] = time.sleep) -> int:
    options, terminal = parse(arguments), Terminal()
    if not options.aws:
        return _check(terminal, simulated_trial(), "the sandbox, which proves nothing about AWS")
    try:
        session = boto3.Session(region_name=options.region, profile_name=options.profile)
        trial = Trial(Account(session, sleep, _progress), settings_for(options))
        number = consent.ask(terminal, trial, agreed=options.yes)
    except (consent.NotStarted, BotoCoreError) as error:
        terminal.warn(f"{str(error).rstrip('.')}. Nothing was created.")
        return 1
    return _check(terminal, trial, f"account {number}, {options.region}")


def _check(terminal: Terminal, trial: Trial, place: str) -> int:
    try:
        with _signals_as_interrupts():
            suite.run(trial)
    except KeyboardInterrupt:
        trial.problems.append("Interrupted.")
        return _INTERRUPTED
    finally:
        report.show(terminal, trial, place)
    return 0 if report.passed(trial) else 1


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """A cancelled job cleans up as Ctrl-C does. A closed terminal, which may signal twice, lets the run finish."""
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    hang_up = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGTERM, terminate)
        signal.signal(signal.SIGHUP, hang_up)


def _progress(line: str) -> None:
    # Ctrl-C also ends a `tee` that reads this, and the deleting must go on without it.
    with suppress(OSError):
        print(time.strftime("%H:%M:%S"), text(line).plain, file=sys.stderr, flush=True)
