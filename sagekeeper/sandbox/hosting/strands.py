"""Work that overlaps in simulated time.

Each strand has a thread to keep its place in, but only one thread ever runs, and the clock alone says which.
So nothing depends on how the machine schedules threads.
"""

import threading
from functools import partial

from sagekeeper.sandbox.aws.faults import Crash
from sagekeeper.sandbox.clock import Action, Clock


class _Strand:
    def __init__(self) -> None:
        self.turn = threading.Semaphore(0)
        self.failure: BaseException | None = None


class Strands:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._unfinished: list[_Strand] = []
        self._current: _Strand | None = None
        self._handed_back = threading.Semaphore(0)
        self._closed = False

    @property
    def inside(self) -> bool:
        return self._current is not None

    def start(self, work: Action) -> None:
        """Returns when the work ends or first sleeps."""
        strand = _Strand()
        self._unfinished.append(strand)
        threading.Thread(target=self._live, args=(strand, work), daemon=True).start()
        self._resume(strand)

    def sleep(self, seconds: float) -> None:
        """From inside a strand. Whatever falls due meanwhile runs."""
        strand = self._current
        assert strand is not None
        if not (self._closed or self._clock.skip(seconds)):
            self._clock.invoke_after(seconds, partial(self._resume, strand))
            self._handed_back.release()
            strand.turn.acquire()
        if self._closed:
            raise Crash

    def close(self) -> None:
        """Kills what is still asleep, so that no thread outlives the sandbox."""
        self._closed = True
        while self._unfinished:
            self._resume(self._unfinished[0])

    def _live(self, strand: _Strand, work: Action) -> None:
        strand.turn.acquire()
        try:
            work()
        except BaseException as failure:  # noqa: BLE001 - raised again for whoever moves the clock
            strand.failure = failure
        self._unfinished.remove(strand)
        self._handed_back.release()

    def _resume(self, strand: _Strand) -> None:
        self._current = strand
        strand.turn.release()
        self._handed_back.acquire()
        self._current = None
        if strand.failure and not self._closed:
            raise strand.failure
