"""Source files for a run, which has the build's memory but none of its files.

Libraries import inside their functions, so the standard library and the declared packages are
packed whole. Of the project, only what the job has imported is: the rest may be private.
"""

import linecache
import os
import sys
import zlib
from collections.abc import Sequence
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader

# componentize-py mounts the folders that it is given by their positions.
SDK, PROJECT, PACKAGES = "/0/", "/1/", "/2/"

# These are large, and of no use without a terminal, a screen or processes.
_USELESS = {"_pyrepl", "curses", "ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "venv"}


# The stubs of SourceLoader's own bases disagree with each other.
class _Packed(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self._files: dict[str, bytes] = {}
        self._own = {name.removesuffix(".py") for name in os.listdir(PROJECT)}

    def add(self, root: str) -> None:
        for folder, children, files in os.walk(root):
            if folder == root:
                children[:] = [name for name in children if name not in _USELESS]
            children[:] = [name for name in children if name.isidentifier()]
            for path in (os.path.join(folder, name) for name in files if name.endswith(".py")):
                name = path.removeprefix(root).removesuffix(".py").removesuffix("/__init__")
                name = name.replace("/", ".")
                if name not in sys.modules and name not in self._paths:
                    self._paths[name] = path
                    with open(path, "rb") as file:
                        self._files[path] = zlib.compress(file.read(), 1)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name in self._paths:
            return spec_from_loader(name, self)
        if name.partition(".")[0] in self._own:
            advice = "import it at the top of job.py, so that the build includes it"
            raise ModuleNotFoundError(f"No module named {name!r}; {advice}", name=name)
        return None

    def get_filename(self, name: str) -> str:
        return self._paths[name]

    def get_data(self, path: str) -> bytes:
        if path not in self._files:
            raise FileNotFoundError(f"a run has no {path}; read it at the top of a module")
        return zlib.decompress(self._files[path])


def pack() -> None:
    packed = _Packed()
    packed.add(os.path.dirname(linecache.__file__) + "/")
    packed.add(PACKAGES)
    sys.meta_path.append(packed)
    sys.path.clear()

    # For tracebacks. An entry with no time is never checked against its file.
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None) or ""
        if path.startswith(PROJECT):
            linecache.cache[path] = (0, None, linecache.getlines(path), path)
