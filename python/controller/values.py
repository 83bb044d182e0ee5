"""Values as they cross to and from runbook. What JSON cannot say is a one-entry object with a tag for its key."""

from __future__ import annotations

import base64
import datetime
from collections.abc import Iterable, Mapping
from typing import Any

from ansible import template

if hasattr(template, "trust_as_template"):
    trust, is_trusted, distrust = template.trust_as_template, template.is_trusted_as_template, str
else:
    # Before 2.19, every string is a template unless it is marked.
    from ansible.utils.unsafe_proxy import wrap_var as distrust  # type: ignore[no-redef]

    trust = str

    def is_trusted(value: object) -> bool:
        """As in later versions, only what was read from a YAML file."""
        return type(value).__name__ == "AnsibleUnicode"


def decode(data: Any) -> Any:
    if isinstance(data, str):
        return distrust(data)
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    if tag == "map":
        return {decode(key): decode(value) for key, value in content}
    readers: dict[str, Any] = {
        "trusted": trust,
        "bytes": base64.b64decode,
        "int": int,
        "float": float,
        "date": datetime.date.fromisoformat,
        "datetime": datetime.datetime.fromisoformat,
    }
    return readers[tag](content)


def encode(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        text = value.encode(errors="replace").decode()
        return {"trusted": text} if is_trusted(value) else text
    if isinstance(value, int):
        return value if abs(value) < 2**63 else {"int": str(value)}
    if isinstance(value, float):
        return {"float": repr(float(value))}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, datetime.date):
        return {"datetime" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, Mapping):
        return {"map": [[encode(key), encode(item)] for key, item in value.items()]}
    if type(value).__name__ in ("EncryptedString", "AnsibleVaultEncryptedUnicode"):
        return str(value)
    if isinstance(value, Iterable):
        return [encode(item) for item in value]
    raise TypeError(f"Type '{type(value).__name__}' is unsupported for variable storage.")
