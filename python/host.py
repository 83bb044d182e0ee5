"""A warm interpreter on a host, which forks for each module. It runs on Python 3.8 and later.

Each request is a line of JSON followed by the archives that it announces. The answer is a line with the
child's process id, a line with its exit code and the sizes of its output, and then that output.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import gc
import importlib
import io
import json
import os
import pkgutil  # noqa: F401 (runpy would import it again in every child)
import runpy
import shutil
import site
import sys
import tempfile
import traceback
import zipfile
from typing import IO, Any, NoReturn


def stamp(tree: str) -> list[object]:
    """Changes when an interpreter that started now would differ, as it does after a package is installed."""
    places = [sys.executable, "/etc/localtime", site.getusersitepackages(), *site.getsitepackages(), *sys.path[1:]]
    times = [os.stat(place).st_mtime_ns if os.path.exists(place) else None for place in places]
    return [os.path.isdir(tree), *times]


def warm_up() -> None:
    importlib.invalidate_caches()
    gc.disable()
    # The child meets the same error, and reports it. ansible-core 2.18 has no profiles.
    with contextlib.suppress(Exception):
        importlib.import_module("ansible.module_utils.basic")
        for direction in ("c2m", "m2c"):
            importlib.import_module(f"ansible.module_utils._internal._json._profiles._module_legacy_{direction}")
    gc.freeze()
    gc.enable()


def is_inert(name: str, tree: str) -> bool:
    """Whether loading it before the fork changes nothing for a module: Python's own library, or an empty package."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None or spec.name != name or not spec.origin:
        return False
    if spec.origin.startswith(tree):
        return os.path.getsize(spec.origin) == 0
    is_in_library = spec.origin.startswith(os.path.dirname(os.__file__) + os.sep) and "-packages" not in spec.origin
    return is_in_library or spec.origin in ("built-in", "frozen")


def notes_of(module: str, tree: str) -> str:
    return os.path.join(tree, f"{module}.imports")


def note_imports(module: str, tree: str, inherited: set[str]) -> None:
    names = sorted(name for name in set(sys.modules) - inherited if is_inert(name, tree))
    with open(notes_of(module, tree), "w") as notes:
        notes.write(" ".join(names))


def preload(module: str, tree: str) -> None:
    """What a module imported the first time, later forks inherit."""
    with contextlib.suppress(Exception), open(notes_of(module, tree)) as notes:
        for name in notes.read().split():
            package = name.rpartition(".")[0]
            if not package or package in sys.modules:
                importlib.import_module(name)
    gc.freeze()


def run_module(request: dict[str, Any], tree: str) -> None:
    basic: Any = importlib.import_module("ansible.module_utils.basic")
    basic._ANSIBLE_ARGS = request["arguments"].encode()
    basic._ANSIBLE_PROFILE = request["profile"]
    names = {"_module_fqn": request["module"], "_modlib_path": tree}
    runpy.run_module(request["module"], init_globals=names, run_name="__main__", alter_sys=True)
    raise RuntimeError("New-style module did not handle its own exit.")


def be_child(request: dict[str, Any], tree: str) -> NoReturn:
    code = 1
    inherited = set(sys.modules) if request["is_first"] else None
    try:
        os.chdir(request["directory"])
        run_module(request, tree)
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            code = ending.code or 0
        else:
            print(ending.code, file=sys.stderr)
    except Exception as error:
        message = f"Task failed: Module failed: {str(error) or type(error).__name__}"
        print("\n" + json.dumps({"failed": True, "msg": message, "exception": traceback.format_exc()}))
    finally:
        # What an interpreter does at its end, but for freeing every object.
        with contextlib.suppress(BaseException):
            if "threading" in sys.modules:
                sys.modules["threading"]._shutdown()
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
            if inherited:
                note_imports(request["module"], tree, inherited)
        os._exit(code)


def answer(replies: IO[bytes], message: object, *contents: bytes) -> None:
    replies.write(b"".join([json.dumps(message).encode(), b"\n", *contents]))
    replies.flush()


def run_forked(request: dict[str, Any], tree: str, requests: IO[bytes], replies: IO[bytes]) -> None:
    # Files rather than pipes, so that a daemon that inherits them neither holds up the task nor dies of it.
    with tempfile.TemporaryFile(dir=tree) as stdout, tempfile.TemporaryFile(dir=tree) as stderr:
        child = os.fork()
        if child == 0:
            os.setsid()
            answer(replies, {"started": os.getpid()})
            requests.close()
            replies.close()
            os.dup2(stdout.fileno(), 1)
            os.dup2(stderr.fileno(), 2)
            be_child(request, tree)
        _, status = os.waitpid(child, 0)
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
        stdout.seek(0)
        stderr.seek(0)
        output = [stdout.read(request["limit"]), stderr.read(request["limit"])]
    answer(replies, {"ended": {"code": code, "sizes": [len(part) for part in output]}}, *output)


def serve(tree: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # In place of the current folder, which `-c` puts first.
    sys.path[:] = [tree, *filter(None, sys.path)]
    at_start = stamp(tree)
    runs: collections.Counter[str] = collections.Counter()
    for line in requests:
        request = json.loads(line)
        archives = [requests.read(size) for size in request["archives"]]
        if stamp(tree) != at_start:
            answer(replies, "stale")
            return
        for archive in archives:
            with zipfile.ZipFile(io.BytesIO(archive)) as files:
                files.extractall(tree)
        if archives:
            warm_up()
        module = request["module"]
        runs[module] += 1
        if runs[module] == 2:
            preload(module, tree)
        run_forked({**request, "is_first": runs[module] == 1}, tree, requests, replies)


if __name__ == "__main__":
    private = tempfile.mkdtemp(prefix="runbook-python-")
    try:
        serve(private)
    finally:
        shutil.rmtree(private, ignore_errors=True)
