"""Starts the controller's side process. The first line of input holds the sources of the `controller` package."""

from __future__ import annotations

import gc
import importlib
import importlib.machinery
import json
import os
import signal
import sys
import types
from typing import Any

SUPPORTED = ((2, 18), (2, 21))


def complaint() -> str | None:
    try:
        version = importlib.import_module("ansible.release").__version__
    except ImportError:
        return "has no ansible-core"
    if SUPPORTED[0] <= tuple(int(part) for part in version.split(".")[:2]) <= SUPPORTED[1]:
        return None
    return f"has ansible-core {version}, and 2.18 to 2.21 are supported"


class Embedded:
    """Imports the `controller` package from its sources, so that a run loads only the parts of Ansible that it uses."""

    def __init__(self, sources: list[tuple[str, str]]) -> None:
        self.sources = {"controller": "", **{f"controller.{name}": source for name, source in sources}}

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        is_ours = name in self.sources
        return importlib.machinery.ModuleSpec(name, loader, is_package="." not in name) if is_ours else None

    def create_module(self, _spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        exec(compile(self.sources[module.__name__], f"<runbook>/{module.__name__}", "exec"), vars(module))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Loading Ansible and scanning modules make many objects that last.
    gc.set_threshold(100_000)
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # The old object still takes its descriptor for one that can seek.
    sys.stdout = sys.stderr
    sources = json.loads(reader.readline())
    problem = complaint()
    writer.write(json.dumps(problem).encode() + b"\n")
    writer.flush()
    if problem:
        return
    sys.meta_path.insert(0, Embedded(sources))
    importlib.import_module("controller.server").serve(reader, writer)


main()
