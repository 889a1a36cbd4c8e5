"""A line of progress for a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from ._data import flag

Listener: TypeAlias = Callable[[str, int, int], object]

WIDTH = 30
# A notebook keeps each update until the cell ends.
SECONDS_BETWEEN = 0.2


def _notebook() -> Any:
    """IPython's `display` module, if this runs in a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return sys.modules.get("IPython.display") if hasattr(shell, "kernel") else None


class _Line:
    def __init__(self) -> None:
        self._start, self._shown = time.monotonic(), -SECONDS_BETWEEN
        self._display, self._length = _notebook(), 0
        self._handle: Any = None

    def show(self, stage: str, done: int, total: int) -> None:
        seconds = time.monotonic() - self._start
        if seconds >= self._shown + SECONDS_BETWEEN:
            bar = "#" * (WIDTH * min(done, total) // max(total, 1))
            self._draw(f"{bar:-<{WIDTH}} {done}/{total} {stage} {seconds:.0f}s")
            self._shown = seconds

    def clear(self) -> None:
        if self._length:
            self._draw("")

    def _draw(self, text: str) -> None:
        if self._display is None:
            print(f"\r{text:{self._length}}", end="\r", file=sys.stderr, flush=True)
        elif self._handle is None:
            self._handle = self._display.display(
                self._display.Pretty(text), display_id=True
            )
        else:
            self._handle.update(self._display.Pretty(text))
        self._length = len(text)


@contextmanager
def shown(progress: bool | Listener | None) -> Iterator[Listener | None]:
    """The function that takes reports, if any. None draws a line only for a person to see."""
    if callable(progress):
        yield progress
        return
    if progress is None:
        progress = _notebook() is not None or bool(sys.stderr and sys.stderr.isatty())
    line = _Line()
    try:
        yield line.show if flag("progress", progress) else None
    finally:
        line.clear()
