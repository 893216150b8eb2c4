from collections.abc import Iterator, MutableMapping
from typing import Any

from ._host import Host, checked, to_json


class JobData(MutableMapping[str, Any]):
    """The job's stored map of JSON values, overlaid by the data of this firing.

    Changes are stored when the run succeeds, or at a checkpoint. A change to an overlaid key lasts
    only for the run. Setting a key to None removes it.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        # What the job may change in place, each with the JSON that the host has.
        self._shared: dict[str, tuple[object, str]] = {}

    def __getitem__(self, key: str) -> Any:
        if key in self._shared:
            return self._shared[key][0]
        value = self._host.get(checked(key))
        if value is None:
            raise KeyError(key)
        self._share(key, value)
        return value

    def __setitem__(self, key: str, value: object) -> None:
        if value is None:
            self._host.remove(checked(key))
        else:
            self._host.set(checked(key), value)
        self._share(key, value)

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self[key] = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._host.keys())

    def __len__(self) -> int:
        return len(self._host.keys())

    def __repr__(self) -> str:
        return repr(dict(self))

    def checkpoint(self) -> None:
        """Stores the changes so far. They stay, however the run ends."""
        self._flush()
        self._host.checkpoint()

    def _share(self, key: str, value: object) -> None:
        if isinstance(value, list | dict | tuple):
            self._shared[key] = (value, to_json(value))
        else:
            self._shared.pop(key, None)

    def _flush(self) -> None:
        # Writing back what was only read could undo the change of a run that overlaps this one.
        for key, (value, known) in list(self._shared.items()):
            if to_json(value) != known:
                self[key] = value
