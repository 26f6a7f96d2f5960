"""A progress bar that appears only when somebody is kept waiting."""

import sys
import time
from typing import Any

PATIENCE = 2.0  # seconds


class Progress:
    """Counts evaluations of the log-likelihood during one call."""

    def __init__(self) -> None:
        self.count = 0
        self._due = time.monotonic() + PATIENCE
        self._bar: Any = None

    def add(self, evaluations: int) -> None:
        self.count += evaluations
        if self._bar is not None:
            self._bar.update(evaluations)
        elif time.monotonic() > self._due:
            self._due = float("inf")
            if _watched():
                from tqdm import tqdm

                self._bar = tqdm(
                    desc="likelier", initial=self.count, unit=" points", leave=False
                )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())
