"""Where an added stage goes. A binding's overrides and YAML's `stages+` follow the same rule."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

START = "START"


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


T = TypeVar("T", bound=Keyed)


def add_stages(stages: Iterable[T], additions: Iterable[tuple[T, str]]) -> list[T]:
    """Put each addition after the key that it names: first for START, and last for any other that is absent.

    Additions after the same stage keep the order in which they are listed.
    """
    placed = list(stages)
    latest: dict[str, str] = {}
    for stage, after in additions:
        places = {START: 0} | {it.key: at for at, it in enumerate(placed, 1)}
        placed.insert(places.get(latest.get(after, after), len(placed)), stage)
        if after in places:
            latest[after] = stage.key
    return placed
