"""Things that are costly to make, kept in memory for their next use."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Generic, TypeVar

Value = TypeVar("Value")


class RecentlyUsed(Generic[Value]):
    """Holds at most `most` values. The one that was used longest ago is closed to make room."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: OrderedDict[Hashable, tuple[Value, ExitStack]] = OrderedDict()

    def made(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """For a value that needs no closing."""
        return self.opened(key, lambda: nullcontext(make()))

    def opened(self, key: Hashable, open_: Callable[[], AbstractContextManager[Value]]) -> Value:
        if key not in self._entries:
            stack = ExitStack()
            self._entries[key] = stack.enter_context(open_()), stack
        self._entries.move_to_end(key)
        if len(self._entries) > self._most:
            _, (_, oldest) = self._entries.popitem(last=False)
            oldest.close()
        return self._entries[key][0]

    def close(self, only: Callable[[Value], bool] = lambda value: True) -> None:
        """Closes and forgets them, even if closing one of them fails."""
        with ExitStack() as closing:
            for key, (value, stack) in list(self._entries.items()):
                if only(value):
                    del self._entries[key]
                    closing.push(stack)
