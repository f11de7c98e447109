"""Noticing that Numba has no compiled code to load, which is the one wait that needs a word."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self.untold = [tell]

    def on_start(self, _: object) -> None:
        if self.untold:
            self.untold.pop()()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def on_first_compile(tell: Callable[[], None]) -> Iterator[None]:
    with event.install_listener("numba:compile", _FirstCompile(tell)):
        yield
