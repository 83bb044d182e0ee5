"""The conversation with runbook. Either side may ask while it waits for an answer, so calls nest."""

from __future__ import annotations

import importlib
import json
import traceback
from typing import IO, Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable

from controller.values import decode, encode

_streams: list[IO[bytes]] = []


def attach(reader: IO[bytes], writer: IO[bytes]) -> None:
    for stream in _streams:
        stream.close()
    _streams[:] = reader, writer


def tell(kind: str, content: Any) -> None:
    _streams[1].write(json.dumps({kind: content}).encode() + b"\n")
    _streams[1].flush()


def ask(name: str, **arguments: Any) -> Any:
    tell("call", [name, encode(arguments)])
    return listen()


def listen() -> Any:
    """Serves calls until an answer comes. The process ends when runbook hangs up."""
    for line in _streams[0]:
        ((kind, content),) = json.loads(line).items()
        if kind == "return":
            return decode(content)
        if kind == "raise":
            raise (AnsibleConnectionFailure if content["unreachable"] else AnsibleError)(content["message"])
        (respond if kind == "call" else obey)(*content)
    raise SystemExit


def perform(operation: str, arguments: Any) -> Any:
    """An operation is a function of this package, named as in `modules.pack`."""
    module, _, function = operation.partition(".")
    return getattr(importlib.import_module(f"controller.{module}"), function)(**decode(arguments))


def obey(operation: str, arguments: Any) -> None:
    """For an order, whose end runbook does not wait for."""
    try:
        perform(operation, arguments)
    except Exception:
        tell("trace", traceback.format_exc())


def respond(operation: str, arguments: Any) -> None:
    try:
        result = encode(perform(operation, arguments))
    except Exception as error:
        tell("trace", traceback.format_exc())
        undefined = isinstance(error, AnsibleUndefinedVariable)
        unreachable = isinstance(error, AnsibleConnectionFailure)
        message = (str(error) or type(error).__name__).encode(errors="replace").decode()
        tell("raise", {"message": message, "undefined": undefined, "unreachable": unreachable})
    else:
        tell("return", result)
