"""The workflow on a partitioned frame: a search on a sample, then boosters on all rows."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import pandas as pd

from . import _native, _tables
from ._workers import Tasks, Workers, same
from ._workflow import Elsewhere

# So many rows tell how large all are.
_TELLING_ROWS = 200


@dataclass
class _Coder:
    saved: bytes
    firsts: dict[int, int]
    """For each partition, from the labelled rows before it to all rows before it."""
    n_jobs: int | None

    def survey(self, partition: Any, first: int, threads: int) -> bytes:
        before = self.firsts[first], first
        return _native.Coder(self.saved).survey(
            _tables.source(partition), before, threads
        )

    def hold(
        self,
        store: _native.Store,
        bins: bytes,
        partition: Any,
        first: int,
        threads: int,
    ) -> None:
        part = _tables.source(partition), (self.firsts[first], first)
        _native.Coder(self.saved).hold(store, bins, part, threads)


def _count(saved: bytes, partition: pd.DataFrame, needed: list[str]) -> int:
    return _native.Coder(saved).count(_tables.source(partition, needed))


def _eligible(sampler: bytes, partition: pd.DataFrame, needed: list[str]) -> int:
    return _native.count_eligible(sampler, _tables.source(partition, needed))


def _candidates(
    sampler: bytes, partition: pd.DataFrame, first: int, nrows: int
) -> tuple[pd.DataFrame, list[int]]:
    rows = _native.sample_rows(sampler, _tables.source(partition), first, nrows)
    return partition.iloc[rows], [first + row for row in rows]


class Partitioned(Elsewhere):
    """A frame that is held by the workers. Rust asks it for one booster after another."""

    def __init__(self, tasks: Tasks, frame: Any, fits: ExitStack, n_jobs: int | None):
        self._tasks, self._fits, self._n_jobs = tasks, fits, n_jobs
        partitions = tasks.compute(frame.to_delayed())
        sizes = tasks.client.gather([tasks.submit(len, own) for own in partitions])
        firsts = accumulate(sizes, initial=0)
        self._parts = [own[:2] for own in zip(partitions, firsts, sizes) if own[2]]
        if not self._parts:
            raise ValueError("the frame has no rows")
        self._nrows: int = sum(sizes)
        head = tasks.submit(pd.DataFrame.head, self._parts[0][0], _TELLING_ROWS)
        self.start = head.result()
        self._workers: Workers | None = None

    def train(
        self, options: dict[str, Any], threads: int
    ) -> tuple[_native.TableModel, dict[str, Any]]:
        tasks, self._targets = self._tasks, options["target"]
        sampler = _native.sampler(_tables.source(self.start), options)
        counts = [
            tasks.submit(_eligible, sampler, own[0], self._targets)
            for own in self._parts
        ]
        eligible = sum(tasks.client.gather(counts))
        drawn = [
            tasks.submit(_candidates, sampler, *own, eligible) for own in self._parts
        ]
        frames, numbers = zip(*tasks.client.gather(drawn))
        rows = _tables.source(
            pd.concat([own for own in frames if len(own)] or frames[:1])
        )
        sample = (
            rows,
            [number for own in numbers for number in own],
            [self._nrows, eligible],
        )
        return _native.train_on_all(sampler, sample, options, self, threads)

    def begin(self, saved: bytes) -> tuple[bytes, int]:
        """Turns to the next booster, and gives its bins and its number of rows."""
        self._fits.close()
        tasks = self._fits.enter_context(Tasks(self._tasks.client))
        partitions, firsts = zip(*self._parts)
        shared = tasks.submit(same, saved)
        counted = [
            tasks.submit(_count, shared, own, self._targets) for own in partitions
        ]
        counts = tasks.client.gather(counted)
        coder = _Coder(
            saved, dict(zip(accumulate(counts, initial=0), firsts)), self._n_jobs
        )
        self._workers = Workers(tasks, coder, partitions, counts)
        return self._workers.bins, sum(counts)

    def exchange(self, request: bytes) -> list[bytes]:
        assert self._workers is not None
        return self._workers.exchange(request)

    def stop(self) -> None:
        if self._workers is not None:
            self._workers.stop()
