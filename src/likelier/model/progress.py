"""A progress bar that appears only when somebody is kept waiting."""

import sys
import time
from types import SimpleNamespace
from typing import Any

from likelier.errors import InferenceError

MAX_EVALUATIONS = 20_000_000  # in one call of a verb or a method
PATIENCE = 2.0  # seconds


class Progress:
    """Counts evaluations of the log-likelihood during one call, up to a limit."""

    def __init__(self) -> None:
        self.count = 0
        self._due = time.monotonic() + PATIENCE
        self._bar: Any = None

    def add(self, evaluations: int) -> None:
        self.count += evaluations
        if self.count > MAX_EVALUATIONS:
            raise InferenceError(
                f"No answer within the limit of {MAX_EVALUATIONS:,} evaluations of "
                "loglik. Try a simpler model, or better starting values."
            )
        if self._bar is not None:
            self._bar.update(evaluations)
        elif time.monotonic() > self._due:
            self._due = float("inf")
            if stream := _screen():
                from tqdm import tqdm

                self._bar = tqdm(
                    desc="likelier", initial=self.count, leave=False, file=stream
                )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _screen() -> Any:
    """Somewhere to write that can be wiped, if anybody is watching."""
    if not type(sys.stderr).__module__.startswith(("ipykernel", "google.colab")):
        return sys.stderr if sys.stderr and sys.stderr.isatty() else None
    from IPython.display import display  # a notebook's stderr would leave a pink band

    line = display({}, raw=True, display_id=True)

    def write(text: str) -> None:
        line.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)

    return SimpleNamespace(write=write)
