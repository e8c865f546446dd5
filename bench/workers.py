"""Workers: processes under a profiler that do nothing until they are given a turn.

A worker runs in a folder of its own with two named pipes, since profilers treat standard input and
output in their own ways. Once it is ready it writes its pid to `replies`. For each line
"WORKLOAD UNTIMED TIMED" on `requests` it does that many operations, waiting for the device after
both parts, and replies with the nanoseconds that the second took. It exits when `requests` closes.
"""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from profilers import TRACE, Profiler
from session import Failure, Session, TraceSummary

# Profilers start helpers that leave the process tree. They all inherit this variable.
FAMILY_VARIABLE = "BENCH_WORKER"
FIRST_START_S, NEXT_START_S, TURN_S, EXIT_S = 120, 30, 20, 30


def _read_process_file(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def memory_of(pid: int, key: str) -> int:
    """Bytes: "VmRSS" is what is resident now, and "VmHWM" the most that has been."""
    for line in _read_process_file(pid, "status").decode().splitlines():
        if line.startswith(f"{key}:"):
            return 1024 * int(line.split()[1])
    raise Failure(f"process {pid} has ended")


class Worker:
    def __init__(self, session: Session, profiler: Profiler, program: Sequence[str]) -> None:
        self.session = session
        self.profiler = profiler
        self.pid = 0
        self.folder = Path(tempfile.mkdtemp(dir=session.scratch, prefix=""))
        self.trace = self.folder / TRACE
        self._pipes = contextlib.ExitStack()
        self._requests, self._replies = self._open_pipe("requests"), self._open_pipe("replies")
        variables = {
            **{k: v for k, v in os.environ.items() if not k.startswith("KERNPATH_")},
            **profiler.variables,
            FAMILY_VARIABLE: str(self.folder),
            "TMPDIR": str(self.folder),
            "PYTHONHASHSEED": "0",
            "OMP_NUM_THREADS": "1",
        }
        with open(self.folder / "log", "w") as log:
            self._process = subprocess.Popen(
                [*profiler.wrapper, *program, *profiler.arguments],
                cwd=self.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _open_pipe(self, name: str) -> int:
        os.mkfifo(self.folder / name)
        # Opened both ways, a named pipe does not wait for its other end.
        descriptor = os.open(self.folder / name, os.O_RDWR)
        self._pipes.callback(os.close, descriptor)
        return descriptor

    def output(self) -> str:
        """The end of what the worker and its profiler have printed."""
        return (self.folder / "log").read_text(errors="replace")[-800:].strip()

    def _failure(self, what: str) -> Failure:
        return Failure(f"{self.profiler.name}: {what}\n{self.output()}".strip())

    def answer(self, timeout_s: float) -> int:
        deadline = time.monotonic() + timeout_s
        while not select.select([self._replies], [], [], 0.2)[0]:
            if self._process.poll() is not None:
                raise self._failure(f"the worker ended with status {self._process.returncode}")
            if time.monotonic() > deadline:
                raise self._failure("the worker did not answer in time")
        return int(os.read(self._replies, 64))

    def wait_until_ready(self, timeout_s: float) -> None:
        self.pid = self.answer(timeout_s)
        if self.profiler.library.encode() not in _read_process_file(self.pid, "maps"):
            raise self._failure(f"the worker has not loaded {self.profiler.library}")

    def ask(self, workload: str, untimed: int, timed: int) -> None:
        os.write(self._requests, f"{workload} {untimed} {timed}\n".encode())

    def run(self, workload: str, count: int, untimed: int = 0) -> float:
        """Returns the nanoseconds for each of `count` operations."""
        self.ask(workload, untimed, count)
        return self.answer(TURN_S + count * 10e-6) / count

    def pin(self) -> None:
        """Binds the threads that launch to one core, the same for all workers.

        A turn that wakes on another core is slower at random. The main thread and autograd's never
        run together, and a profiler's own threads stay free.
        """
        core = max(os.sched_getaffinity(0))
        for tid in map(int, os.listdir(f"/proc/{self.pid}/task")):
            name = _read_process_file(self.pid, f"task/{tid}/comm")
            if tid == self.pid or name.startswith(b"pt_autograd"):
                os.sched_setaffinity(tid, {core})

    def family(self) -> list[int]:
        """The worker and every process that its profiler started."""
        mark = f"{FAMILY_VARIABLE}={self.folder}".encode()
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [pid for pid in pids if mark in _read_process_file(pid, "environ").split(b"\0")]

    def collector(self) -> int:
        for pid in self.family():
            if b"\0internal-collect\0" in _read_process_file(pid, "cmdline"):
                return pid
        raise self._failure("no collector is running")

    def dismiss(self) -> None:
        """Lets the worker exit, without waiting for it."""
        self._pipes.close()

    def wait(self) -> None:
        """Ends the worker in the normal way."""
        self.dismiss()
        deadline = time.monotonic() + EXIT_S
        # Popen.wait() with a time limit would notice the end up to 50 ms late.
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
        if self._process.returncode != 0:
            raise self._failure(f"the worker's exit status is {self._process.returncode}")

    def finish(self) -> TraceSummary:
        """Ends a worker under kernpath, and reads its trace."""
        self.wait()
        return TraceSummary.read(self.session, self.trace)


def kill(workers: Sequence[Worker]) -> None:
    """Peers would spend minutes on exports that nobody reads. Returns when the GPU is free."""
    pids = [pid for worker in workers for pid in worker.family()]
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for worker in workers:
        worker.dismiss()
        for semaphore in Path("/dev/shm").glob(f"sem.NSys-process_waiter-{worker.pid}-*"):
            semaphore.unlink(missing_ok=True)
    deadline = time.monotonic() + EXIT_S
    while any(map(_is_tearing_down, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_tearing_down(pid: int) -> bool:
    status = _read_process_file(pid, "status")
    # The main thread can be a zombie while another still closes the GPU's files.
    return bool(status) and not (b"State:\tZ" in status and b"Threads:\t1\n" in status)


@contextlib.contextmanager
def started(
    session: Session, profilers: Iterable[Profiler], program: Sequence[str]
) -> Iterator[list[Worker]]:
    """Starts a worker for each profiler, all at once, and gives those that became ready."""
    workers: list[Worker] = []
    try:
        for profiler in profilers:
            try:
                workers.append(Worker(session, profiler, program))
            except OSError as error:
                session.results.fail(f"{profiler.name}: {error}")
        yield _ready_ones(session, workers)
    finally:
        kill(workers)


@contextlib.contextmanager
def all_started(
    session: Session, profilers: Sequence[Profiler], program: Sequence[str]
) -> Iterator[list[Worker]]:
    """For a measurement that needs every one of them, in their order."""
    with started(session, profilers, program) as workers:
        if len(workers) < len(profilers):
            raise Failure("a worker did not start")
        yield workers


@contextlib.contextmanager
def launching(session: Session, profiler: Profiler) -> Iterator[Worker]:
    """One worker of the program that launches kernels."""
    with all_started(session, [profiler], session.launch_program()) as (worker,):
        yield worker


def _ready_ones(session: Session, workers: Sequence[Worker]) -> list[Worker]:
    ready, failures = [], {}
    deadline = time.monotonic() + FIRST_START_S
    for worker in workers:
        try:
            worker.wait_until_ready(deadline - time.monotonic())
        except Failure as failure:
            failures[worker.profiler.name] = failure
            kill([worker])
        else:
            ready.append(worker)
            deadline = time.monotonic() + NEXT_START_S
    for reason in failures.values():
        session.results.fail(str(reason))
    return ready
