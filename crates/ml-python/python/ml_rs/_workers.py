"""Partitions that stay on their Dask workers while a booster asks them for sums.

Each worker has an actor with its partitions in bins. The client keeps the requests, which
hold splits and leaf values but no rows. If a worker dies, Dask computes its partitions
again, and a new actor catches up on the requests.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol, Self

from dask.delayed import delayed
from distributed import Client, Future, get_worker, wait

from . import _native
from ._data import thread_count

# The seconds between looks at whether a wait is still of use.
_PATIENCE = 0.5
# A request that so many workers have died of will not be answered.
_MOST_LOSSES = 10


class Coder(Protocol):
    """Turns partitions into the features of one booster. It travels to the workers."""

    n_jobs: int | None

    def survey(self, partition: Any, first: int, threads: int) -> bytes: ...

    def hold(
        self,
        store: _native.Store,
        bins: bytes,
        partition: Any,
        first: int,
        threads: int,
    ) -> None: ...


def same(value: Any) -> Any:
    return value


def worker_threads(n_jobs: int | None) -> int:
    return get_worker().state.nthreads if n_jobs is None else thread_count(n_jobs)


class Tasks:
    """The work of one call, all of which is given up when that ends."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._futures: list[Future[Any]] = []
        self._actors: list[Future[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A traceback, as a notebook keeps, would hold the futures and so their work.
        self.client.cancel(self._actors)
        # Cancelling these would also cancel a frame that the user has persisted.
        for future in self._futures:
            future.release()

    def submit(
        self, function: Callable[..., Any], *arguments: Any, **options: Any
    ) -> Any:
        future = self.client.submit(function, *arguments, pure=False, **options)
        (self._actors if options.get("actor") else self._futures).append(future)
        return future

    def compute(self, tasks: list[Any]) -> list[Future[Any]]:
        futures: list[Future[Any]] = self.client.compute(tasks)
        self._futures += futures
        return futures


def _survey(coder: Coder, partition: Any, first: int) -> bytes:
    return coder.survey(partition, first, worker_threads(coder.n_jobs))


class _OutOfStep(Exception):
    """Dask made the actor again, and it has none of the earlier requests."""


class _Holder:
    """The actor."""

    def __init__(
        self, coder: Coder, bins: bytes, partitions: list[Any], firsts: list[int]
    ):
        self._threads, self._done = worker_threads(coder.n_jobs), 0
        self._store = _native.Store(self._threads)
        for partition, first in zip(partitions, firsts):
            coder.hold(self._store, bins, partition, first, self._threads)

    def answer(self, requests: list[bytes], done: int) -> bytes:
        if done != self._done:
            raise _OutOfStep
        self._done += len(requests)
        return self._store.answer(requests, self._threads)


@dataclass
class _Held:
    """An actor, where it is, which partitions it has, and how many requests it has had."""

    future: Future[Any]
    worker: str
    indices: list[int]
    actor: Any = None
    done: int = 0


class Workers:
    """What Rust sends its requests to."""

    def __init__(
        self,
        tasks: Tasks,
        coder: Coder,
        partitions: Sequence[Future[Any]],
        sizes: Sequence[int],
    ) -> None:
        firsts = accumulate(sizes, initial=0)
        self._parts = [own[:2] for own in zip(partitions, firsts, sizes) if own[2]]
        self._tasks, self._coder = tasks, tasks.submit(same, coder)
        self._bins = self._settle_bins()
        self.bins: bytes = self._bins.result()
        self._unheld = list(range(len(self._parts)))
        self._held: list[_Held] = []
        self._requests: list[bytes] = []
        self._is_stopped = False

    def _settle_bins(self) -> Any:
        # Only the last future is kept, so Dask frees each survey once it is merged.
        tasks = [delayed(_survey, pure=False)(self._coder, *own) for own in self._parts]
        merge = delayed(_native.merge_surveys, pure=False)
        while len(tasks) > 4:
            tasks = [merge(tasks[at : at + 4], False) for at in range(0, len(tasks), 4)]
        return self._tasks.compute([merge(tasks, True)])[0]

    def stop(self) -> None:
        """Ends any wait, from another thread."""
        self._is_stopped = True

    def exchange(self, request: bytes) -> list[bytes]:
        """The answers of all actors, which between them have every partition once."""
        self._requests.append(request)
        answers, unasked, self._held = [], self._held, []
        for _ in range(_MOST_LOSSES):
            calls = [(held, self._ask(held)) for held in unasked + self._place()]
            for held, call in calls:
                if (answer := self._answer(held, call)) is None:
                    held.future.cancel()
                    self._unheld += held.indices
                else:
                    answers.append(answer)
                    held.done = len(self._requests)
                    self._held.append(held)
            if not self._unheld:
                return answers
            unasked = []
        raise RuntimeError("workers keep dying in one step; they may lack memory")

    def _wait(self, futures: list[Future[Any]]) -> None:
        while not self._is_stopped:
            with suppress(TimeoutError):
                wait(futures, timeout=_PATIENCE)
                return
        raise CancelledError

    def _place(self) -> list[_Held]:
        """New actors for the partitions that have none, each where those are."""
        if not self._unheld:
            return []
        futures = [self._parts[index][0] for index in self._unheld]
        self._wait(futures)
        homes, by_worker = self._tasks.client.who_has(futures), defaultdict(list)
        for index, future in zip(self._unheld, futures):
            by_worker[min(homes.get(future.key, ()), default="")].append(index)
        placed, self._unheld = [], []
        for worker, indices in by_worker.items():
            partitions, firsts = map(list, zip(*(self._parts[own] for own in indices)))
            where = {"workers": [worker], "allow_other_workers": True} if worker else {}
            given = self._coder, self._bins, partitions, firsts
            future = self._tasks.submit(_Holder, *given, actor=True, **where)
            placed.append(_Held(future, worker, indices))
        self._wait([held.future for held in placed])
        homes = self._tasks.client.who_has([held.future for held in placed])
        for held in placed:
            held.worker = min(homes.get(held.future.key, ()), default="")
            held.actor = held.future.result()
        return placed

    def _ask(self, held: _Held) -> Any:
        # The actor raises this if Dask knows that its worker is lost.
        with suppress(RuntimeError):
            return held.actor.answer(self._requests[held.done :], held.done)

    def _answer(self, held: _Held, call: Any) -> bytes | None:
        """None if the actor is lost."""
        while call is not None:
            if self._is_stopped:
                raise CancelledError
            try:
                return bytes(call.result(timeout=_PATIENCE))
            except (OSError, KeyError, _OutOfStep) as error:
                is_late = isinstance(error, TimeoutError)
                if not is_late or held.worker not in self._tasks.client.nthreads():
                    break
        return None
