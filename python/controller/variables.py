"""A task's variables, fetched from runbook as a plugin reads them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from controller.channel import ask

if TYPE_CHECKING:
    _Dict = object
else:
    _Dict = dict


class Variables(MutableMapping[str, Any], _Dict):
    """A `dict` only because plugins check for one. What a plugin writes stays here."""

    def __init__(self, host: str | None = None) -> None:
        self._host = host
        self._known: dict[str, Any] = {} if host else {"hostvars": Hosts()}
        self._removed: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        if name not in self._known and name not in self._removed:
            self._known.update(ask("variable", host=self._host, variable=name))
        return self._known[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._known[name] = value

    def __delitem__(self, name: str) -> None:
        self._known.pop(name, None)
        self._removed.add(name)

    def __iter__(self) -> Iterator[str]:
        names = [name for name in ask("variable_names", host=self._host) if name not in self._removed]
        return iter(dict.fromkeys([*names, *self._known]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def copy(self) -> Variables:
        other = Variables(self._host)
        other._known, other._removed = dict(self._known), set(self._removed)
        return other

    __copy__ = copy

    def __deepcopy__(self, _memo: object) -> Variables:
        return self.copy()


class Hosts(Mapping[str, Variables]):
    """`hostvars`."""

    # Keeps ansible-core 2.18 from rendering all of it again.
    __UNSAFE__ = True

    def __getitem__(self, host: str) -> Variables:
        if not ask("has_host", host=host):
            raise KeyError(host)
        return Variables(host)

    def __iter__(self) -> Iterator[str]:
        yield from ask("host_names")

    def __len__(self) -> int:
        return sum(1 for _ in self)
