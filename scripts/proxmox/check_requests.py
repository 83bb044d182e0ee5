"""Checks logged requests against PVE's API schema: check_requests.py SCHEMA LOG."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

# One test sends this on purpose, to see the server's complaint passed on.
MISSPELT = "balon"
TYPES = {"integer": r"-?\d+", "number": r"-?\d+(\.\d+)?", "boolean": r"[01]"}


def value_faults(name: str, value: str, rule: Schema, formats: Schema) -> Iterator[str]:
    if not re.fullmatch(TYPES.get(rule.get("type", ""), r"(?s).*"), value):
        yield f"{name}: {value!r} is no {rule['type']}"
    elif rule.get("type") in TYPES and not rule.get("minimum", -1e99) <= float(value) <= rule.get("maximum", 1e99):
        yield f"{name}: {value} is out of range"
    if rule.get("enum") and value not in rule["enum"]:
        yield f"{name}: {value!r} is not among its choices"
    pattern = rule.get("pattern", "").replace("(?^:", "(?:").replace("(?^i:", "(?i:")
    if pattern and not re.fullmatch(pattern, value):
        yield f"{name}: {value!r} does not match {pattern}"
    if "format_ref" in rule:
        yield from faults(properties(value, formats[rule["format_ref"]]), formats[rule["format_ref"]], formats)


def properties(text: str, rules: Schema) -> dict[str, str]:
    main = next((name for name, rule in rules.items() if rule.get("default_key")), "")
    found = {}
    for part in text.split(","):
        name, value = part.split("=", 1) if "=" in part else (main, part)
        rule = rules.get(name, {})
        if "keyAlias" in rule:
            found[rule["keyAlias"]] = name
        found[rule.get("alias", name)] = value
    return found


def faults(given: dict[str, str], rules: Schema, formats: Schema) -> Iterator[str]:
    for name, value in given.items():
        rule = rules.get(name) or rules.get(re.sub(r"\d+$", "[n]", name))
        if rule:
            yield from value_faults(name, value, rule, formats)
        elif name != MISSPELT:
            yield f"{name} is unknown"
    for name, rule in rules.items():
        if name not in given and not rule.get("optional") and "alias" not in rule:
            yield f"{name} is missing"


def request_faults(request: Schema, schema: Schema) -> Iterator[str]:
    for path, methods in schema["endpoints"].items():
        pairs = list(zip(path.split("/")[1:], request["path"], strict=False))
        fits = path.count("/") == len(request["path"]) and all(a == b or a.startswith("{") for a, b in pairs)
        if fits and request["method"] in methods:
            endpoint = methods[request["method"]]
            only_in_9 = endpoint.get("pve_8_4", {}).get("lacks_parameters", [])
            rules = {k: v for k, v in endpoint["parameters"].get("properties", {}).items() if k not in only_in_9}
            given = {a[1:-1]: b for a, b in pairs if a.startswith("{")} | request["parameters"]
            yield from faults(given, rules, schema["formats"])
            return
    # The schema's selection leaves out a container's snapshots, which PVE lists as it does a VM's.
    if request["path"][2::2] != ["lxc", "snapshot"]:
        yield "there is no such endpoint"


def main(schema_file: str, log: str) -> int:
    schema = json.loads(Path(schema_file).read_text())
    requests = [json.loads(line) for line in Path(log).read_text().splitlines()]
    found = {
        f"{request['method']} /{'/'.join(request['path'])}: {fault}"
        for request in requests
        for fault in request_faults(request, schema)
    }
    print(*sorted(found), f"{len(requests)} requests, {len(found)} faults", sep="\n")
    return 1 if found or not requests else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
