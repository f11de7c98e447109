"""Long work in the background, which tells how far it is and can be cancelled."""

import logging
import threading
from collections.abc import Callable

from somlens.errors import InputError
from somlens.progress import listening


class Cancelled(BaseException):
    """Not an `Exception`, so that no handler on the way takes it for a failure to recover from."""


class Task:
    def __init__(self, work: Callable[[], None]) -> None:
        self.state, self.stage, self.done, self.problem = "running", "Starting", 0.0, ""
        self._cancelled = False
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def cancel(self) -> None:
        """The work stops when it next tells of its progress."""
        self._cancelled = True

    def _listen(self, stage: str, done: float) -> None:
        if self._cancelled:
            raise Cancelled
        self.stage, self.done = stage, float(done)

    def _run(self, work: Callable[[], None]) -> None:
        try:
            with listening(self._listen):
                work()
            self.state = "done"
        except Cancelled:
            self.state = "cancelled"
        except Exception as error:
            if not isinstance(error, InputError):
                logging.getLogger(__name__).exception("The work failed.")
            self.problem, self.state = describe(error), "failed"


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "This computer ran out of memory. Use fewer rows or columns, or close other programs."
    return f"somlens failed: {error!r}. The window that it was started from has the details, for a bug report."
