"""Runs jobs in child processes, so that a crash, a hang or a spoilt GPU context costs one job.

Children are forks, which saves importing PyTorch again. So the parent must never open the GPU.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from tests.bench.table import failure

Job = TypeVar("Job")
State = TypeVar("State")

FORK = multiprocessing.get_context("fork")


def receive(pipe: Connection, patience: float) -> tuple[str, Any]:
    try:
        return pipe.recv() if pipe.poll(patience) else ("last", f"stopped after {patience:g} s")
    except EOFError:
        return "last", "the process died"


def in_turn(
    jobs: Sequence[Job],
    work: Callable[[Job], Iterator[State]],
    is_sound: Callable[[], bool],
    patience: float,
) -> Iterator[tuple[State | None, str | None]]:
    """For each job, the last state that it yielded, and what cut it short, if anything did.

    Another child takes over when one dies, is not sound, or is silent for `patience` seconds.
    """

    def serve(rest: Sequence[Job], pipe: Connection) -> None:
        for job in rest:
            trouble = None
            try:
                for state in work(job):
                    pipe.send(("state", state))
            except Exception as error:
                trouble = failure(error)
            if not is_sound():
                return pipe.send(("last", trouble))
            pipe.send(("next", trouble))

    done = 0
    while done < len(jobs):
        reader, writer = FORK.Pipe(duplex=False)
        child = FORK.Process(target=serve, args=(jobs[done:], writer))
        child.start()
        writer.close()
        try:
            kind, state = "next", None
            while done < len(jobs) and kind != "last":
                kind, content = receive(reader, patience)
                if kind == "state":
                    state = content
                else:
                    yield state, content
                    done, state = done + 1, None
        finally:
            child.kill()
            child.join()


def at_once(jobs: Sequence[Job], work: Callable[[Job], None], count: int, seconds: float) -> None:
    """Shares out jobs whose failure does no harm, and gives up on them after `seconds`."""
    taken = FORK.Value("i", 0)

    def serve() -> None:
        while True:
            with taken.get_lock():
                number, taken.value = taken.value, taken.value + 1
            if number >= len(jobs):
                return
            with suppress(Exception):
                work(jobs[number])

    children = [FORK.Process(target=serve) for _ in range(min(count, len(jobs)))]
    end = time.monotonic() + seconds
    for child in children:
        child.start()
    for child in children:
        child.join(max(0, end - time.monotonic()))
        child.kill()
        child.join()
