"""The conversation with runbook. Either side may ask while it waits for an answer, so calls nest."""

from __future__ import annotations

import json
import traceback
from collections.abc import Callable
from typing import IO, Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable

from controller.values import decode, encode

OPERATIONS: dict[str, Callable[..., Any]] = {}
_streams: list[IO[bytes]] = []


def operation(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets runbook call a function by its name."""
    OPERATIONS[function.__name__] = function
    return function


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
        respond(OPERATIONS[content[0]], **decode(content[1]))
    raise SystemExit


def respond(function: Callable[..., Any], /, **arguments: Any) -> None:
    try:
        result = encode(function(**arguments))
    except Exception as error:
        tell("trace", traceback.format_exc())
        undefined = isinstance(error, AnsibleUndefinedVariable)
        unreachable = isinstance(error, AnsibleConnectionFailure)
        message = (str(error) or type(error).__name__).encode(errors="replace").decode()
        tell("raise", {"message": message, "undefined": undefined, "unreachable": unreachable})
    else:
        tell("return", result)
