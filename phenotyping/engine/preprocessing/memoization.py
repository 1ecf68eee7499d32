"""A bounded cache for functions that are called once per word."""

from collections.abc import Callable, Iterable

MAX_CACHE_ENTRIES = 500_000


class MemoizedFunction[Value](dict[str, Value]):
    """A dictionary that computes a missing value with `function`, so that a hit costs only a dictionary look-up."""

    def __init__(self, function: Callable[[str], Value]) -> None:
        self._function = function

    def __missing__(self, key: str) -> Value:
        if len(self) >= MAX_CACHE_ENTRIES:
            self.clear()
        value = self._function(key)
        self[key] = value
        return value

    def get_many(self, keys: Iterable[str]) -> list[Value]:
        return list(map(self.__getitem__, keys))
