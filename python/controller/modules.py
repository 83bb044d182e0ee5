"""Finds a module, and packs it with the module_utils that Ansible says it needs."""

from __future__ import annotations

import datetime
import functools
import inspect
import io
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.executor import module_common
from ansible.plugins.loader import action_loader, module_loader
from ansible.release import __version__

BASIC = b"from ansible.module_utils.basic import *"


def scan_each_file_once() -> None:
    """Most of what a module imports, the one before it did too."""
    scan = module_common.ModuleDepFinder.__init__
    scanned: dict[object, dict[str, Any]] = {}

    def remembering(finder: Any, *positional: Any, **named: Any) -> None:
        key = (positional, tuple(named.items()))
        if key not in scanned:
            scan(finder, *positional, **named)
            scanned[key] = vars(finder)
        vars(finder).update(scanned[key])

    module_common.ModuleDepFinder.__init__ = remembering
    module_common._compile_module_ast = functools.cache(module_common._compile_module_ast)


if hasattr(module_common, "_compile_module_ast"):
    scan_each_file_once()


def resolve(name: str) -> dict[str, str | None]:
    """The module's file, and the action plugin that stands in front of it."""
    found = module_loader.find_plugin_with_context(name, mod_type=".py")
    if not found.resolved:
        found = module_loader.find_plugin_with_context(name, ignore_deprecated=True)
    action = found.action_plugin or (name if action_loader.has_plugin(name) else None)
    if not found.resolved and not action:
        raise AnsibleError(f"couldn't resolve module/action '{name}'")
    return {"file": found.plugin_resolved_path if found.resolved else None, "action": action}


def imported_by(name: str, source: bytes) -> tuple[dict[str, bytes], str]:
    """The files that a module needs, and how its arguments and results are serialized."""
    extra: dict[str, Any] = {}
    if "extension_manager" in inspect.signature(module_common.recursive_finder).parameters:
        extra["date_time"] = datetime.datetime.now(datetime.UTC)
        extra["extension_manager"] = module_common._builder.ExtensionManager.create(task_vars={})
    with zipfile.ZipFile(io.BytesIO(), "w") as files:
        metadata = module_common.recursive_finder(name.rpartition(".")[2], name, source, files, **extra)
        profile = getattr(metadata, "serialization_profile", "legacy")
        return {path: files.read(path) for path in files.namelist()}, profile


def archive(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as writer:
        for path, content in sorted(files.items()):
            writer.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


@functools.cache
def common_files() -> dict[str, bytes]:
    return imported_by("ansible.legacy.common", BASIC)[0]


def pack_common() -> dict[str, Any]:
    """What all modules share: code, and the arguments that Ansible adds from its settings."""
    arguments = {
        "_ansible_version": __version__,
        "_ansible_debug": constants.DEFAULT_DEBUG,
        "_ansible_syslog_facility": constants.DEFAULT_SYSLOG_FACILITY,
        "_ansible_selinux_special_fs": constants.DEFAULT_SELINUX_SPECIAL_FS,
        "_ansible_keep_remote_files": constants.DEFAULT_KEEP_REMOTE_FILES,
    }
    if constants.DEFAULT_NO_TARGET_SYSLOG:
        arguments["_ansible_no_log"] = True
    return {"archive": archive(common_files()), "arguments": arguments}


def pack(file: str) -> dict[str, Any]:
    path = Path(str(file))
    source = path.read_bytes().replace(module_common.REPLACER, BASIC)
    try:
        name = module_common._get_ansible_module_fqn(str(path))
    except ValueError:
        name = f"ansible.legacy.{path.stem}"
    files, profile = imported_by(name, source)
    place = PurePosixPath(name.replace(".", "/") + ".py")
    files[str(place)] = source
    for package in place.parents[:-1]:
        files.setdefault(f"{package}/__init__.py", b"")
    own = {path: content for path, content in files.items() if path not in common_files()}
    return {"name": name, "profile": profile, "archive": archive(own)}
