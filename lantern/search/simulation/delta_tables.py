"""Dictionaries that remember what was added to them, so a fork can send back only its news."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

K = TypeVar("K")
J = TypeVar("J")
V = TypeVar("V")


class Table(dict[K, V]):
    """A dictionary filled by `put`. Where a key has a value already, `combine` decides."""

    def __init__(self, combine: Callable[[V, V], V] = lambda old, _: old) -> None:
        self._combine = combine
        self.news: dict[K, V] = {}

    def put(self, key: K, value: V) -> None:
        news = self.news
        news[key] = self._combine(news[key], value) if key in news else value
        self[key] = self._combine(self[key], value) if key in self else value

    def absorb(self, news: dict[K, V]) -> None:
        combine = self._combine
        for key, value in news.items():
            self[key] = combine(self[key], value) if key in self else value


class Index(dict[K, dict[J, V]], Generic[K, J, V]):
    """A dictionary of dictionaries. The first value under two keys stays, until one is `better`."""

    def __init__(self, better: Callable[[V, V], bool] = lambda new, old: False) -> None:
        self._better = better
        self.news: dict[tuple[K, J], V] = {}

    def put(self, key: K, inner: J, value: V) -> bool:
        """Returns whether the entry is new."""
        row = self.setdefault(key, {})
        if inner in row and not self._better(value, row[inner]):
            return False
        row[inner] = self.news[key, inner] = value
        return True

    def row(self, key: K) -> dict[J, V]:
        return self.get(key) or {}

    def absorb(self, news: dict[tuple[K, J], V]) -> None:
        for (key, inner), value in news.items():
            row = self.setdefault(key, {})
            if inner not in row or self._better(value, row[inner]):
                row[inner] = value


News = dict[str, Any]


class Tables:
    """An object whose attributes are tables."""

    def take_news(self) -> News:
        found = {}
        for name, table in vars(self).items():
            if isinstance(table, Table | Index) and table.news:
                found[name], table.news = table.news, {}
        return found

    def absorb(self, news: News) -> None:
        for name, entries in news.items():
            getattr(self, name).absorb(entries)
