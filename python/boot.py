"""Starts the controller's side process. The first line of input holds the sources of the `controller` package."""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import sys
import types

SUPPORTED = ((2, 18), (2, 21))


def complaint() -> str | None:
    try:
        version = importlib.import_module("ansible.release").__version__
    except ImportError:
        return "has no ansible-core"
    if SUPPORTED[0] <= tuple(int(part) for part in version.split(".")[:2]) <= SUPPORTED[1]:
        return None
    return f"has ansible-core {version}, and 2.18 to 2.21 are supported"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Loading Ansible and scanning modules make many objects that last.
    gc.set_threshold(100_000)
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sources = json.loads(reader.readline())
    problem = complaint()
    writer.write(json.dumps(problem).encode() + b"\n")
    writer.flush()
    if problem:
        return
    package = sys.modules["controller"] = types.ModuleType("controller")
    for name, source in sources:
        module = sys.modules[f"controller.{name}"] = types.ModuleType(f"controller.{name}")
        setattr(package, name, module)
        exec(compile(source, f"<runbook>/{name}.py", "exec"), module.__dict__)
    package.server.serve(reader, writer)


main()
