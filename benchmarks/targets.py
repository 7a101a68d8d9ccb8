"""Times `status --targets` against stacks on loopback whose every answer takes a set time.

python -m benchmarks.targets
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.accounts import answering

STACKS, SLOWEST, RUNS = 20, 1.5, 3
ENVIRON = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
}


def answer(seconds: float, path: str) -> tuple[int, object]:
    time.sleep(seconds)
    return 200, {"account": "111111111111", "region": "eu-west-1", "items": [], "cursor": None}


def seconds_for(file: Path, urls: list[str]) -> float:
    file.write_text("".join(f"- {{Name: s{number}, Url: {url}}}\n" for number, url in enumerate(urls)))
    start = time.perf_counter()
    command = [sys.executable, "-m", "sagekeeper", "status", "--targets", str(file)]
    subprocess.run(command, env=os.environ | ENVIRON, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with ExitStack() as stack:
        file = Path(stack.enter_context(TemporaryDirectory())) / "targets.yaml"
        delays = [SLOWEST * (number + 1) / STACKS for number in range(STACKS)]
        urls = [stack.enter_context(answering(partial(answer, delay))) for delay in delays]
        for what, some in (("The slowest alone", urls[-1:]), (f"All {STACKS}", urls)):
            print(f"{what}: {median(seconds_for(file, some) for _ in range(RUNS)):.1f} s")


if __name__ == "__main__":
    main()
