"""Action plugins. Each runs in a fork with a channel of its own, and reaches its host through runbook."""

from __future__ import annotations

import contextlib
import os
import socket
import tempfile
from pathlib import Path
from typing import Any

from ansible import errors
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase

from controller import channel
from controller.channel import ask
from controller.templating import tools_for
from controller.variables import Variables

_children: set[int] = set()


class Connection(ConnectionBase):  # type: ignore[misc]
    """Everything happens as the task's user, so Ansible has no `become` to add and no file to share."""

    transport = "ssh"
    has_pipelining = True

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        done = ask("execute", command=cmd, input=in_data and in_data.decode())
        return done["rc"], done["stdout"].encode(), done["stderr"].encode()

    def put_file(self, in_path: str, out_path: str) -> None:
        ask("put", source=os.path.abspath(os.fsdecode(in_path)), destination=os.fsdecode(out_path))

    def fetch_file(self, in_path: str, out_path: str) -> None:
        Path(os.fsdecode(out_path)).write_bytes(ask("fetch", source=os.fsdecode(in_path)))

    def get_option(self, option: str, hostvars: object = None) -> Any:
        raise KeyError(option)

    def reset(self) -> None:
        ask("reset")

    def close(self) -> None:
        pass


def execute_module(
    self: Any, module_name: str | None = None, module_args: dict[str, Any] | None = None, *_: Any, **options: Any
) -> Any:
    """Takes the place of `ActionBase._execute_module`."""
    return ask(
        "module",
        module=module_name or self._task.action,
        arguments=self._task.args if module_args is None else module_args,
        check=bool(self._task.check_mode),
        background=bool(options.get("wrap_async")),
    )


def run(plugin: str, name: str, arguments: dict[str, Any], keywords: dict[str, Any], is_local: bool) -> Any:
    ActionBase._execute_module = execute_module
    variables, task, context = Variables(), Task(), PlayContext()
    task.action, task.args = str(name), arguments
    task._resolved_action = str(name)
    for keyword, value in keywords.items():
        setattr(task, keyword, value)
    task.get_search_path = lambda: list(variables.get("ansible_search_path", []))
    context.check_mode, context.diff, context.no_log = task.check_mode, task.diff, task.no_log
    connection = Connection(context)
    connection.transport = connection._load_name = context.connection = "local" if is_local else "ssh"
    connection._shell.set_options(var_options={})
    parts = {"connection": connection, "play_context": context, **tools_for(variables)}
    action = loader.action_loader.get(str(plugin), task=task, shared_loader_obj=loader, **parts)
    try:
        return action.run(task_vars=variables)
    except errors.AnsibleActionSkip as skip:
        return {"skipped": True, "msg": skip.message}
    except errors.AnsibleActionFail as failure:
        return {**failure.result, "failed": True, "msg": failure.message}
    finally:
        with contextlib.suppress(errors.AnsibleConnectionFailure):
            action.cleanup()


def fork(plugin: str) -> dict[str, Any]:
    """Says where the fork listens. It then serves `run`."""
    loader.action_loader.get(str(plugin), class_only=True)
    _children.difference_update([child for child in _children if os.waitpid(child, os.WNOHANG)[0]])
    folder = tempfile.mkdtemp(prefix="runbook-action-")
    path = os.path.join(folder, "socket")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        if child := os.fork():
            _children.add(child)
            return {"socket": path, "process": child}
        try:
            listener.settimeout(60)
            try:
                stream, _ = listener.accept()
            finally:
                os.unlink(path)
                os.rmdir(folder)
            channel.attach(stream.makefile("rb"), stream.makefile("wb"))
            channel.listen()
        finally:
            os._exit(0)
