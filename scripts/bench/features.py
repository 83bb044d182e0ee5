#!/usr/bin/env python3
"""Times single features on disposable hosts, side by side: features.py INVENTORY RUNBOOK [PEER...]

It writes under /tmp/runbook-bench on every host of the inventory. A rerun is the median of three.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLACE = "/tmp/runbook-bench"
NUMBERS = "{{ range(1000) | list }}"
COPIES = {"copy": {"content": "{{ item }}\n", "dest": PLACE + "/{{ item }}"}, "loop": NUMBERS}
LINES = {
    "lineinfile": {"path": PLACE + "/lines", "regexp": "^k{{ item }}=", "line": "k{{ item }}=1", "create": True},
    "loop": NUMBERS,
}
SERVER = "server {{ inventory_hostname }}-{{ n }}:{{ 8000 + n % 100 }};"
# Each has its tasks and its flags.
CASES: dict[str, tuple[list[object], list[str]]] = {
    "facts": ([{"setup": None}], []),
    "loop of 1,000 copies": ([COPIES], []),
    "the same with --check": ([COPIES], ["--check"]),
    "loop of 1,000 edits": ([LINES], []),
    "loop of 200 commands": ([{"command": "true", "loop": "{{ range(200) | list }}"}], []),
    "template of 50,000 lines": ([{"template": {"src": "large.j2", "dest": PLACE + "/large"}}], []),
    "200 included files": ([{"include_tasks": "one.yml", "loop": "{{ range(200) | list }}"}], []),
    "200 tasks with a vault file": (
        [{"copy": {"content": f"{{{{ secret{n} }}}}", "dest": f"{PLACE}/{n}"}} for n in range(200)],
        ["-e", "@secrets.yml", "--vault-password-file", "password"],
    ),
}


def write_inputs(folder: Path, runbook: str) -> None:
    files = {
        "large.j2": "{% for n in range(50000) %}\n" + SERVER + "\n{% endfor %}",
        "one.yml": json.dumps([{"file": {"path": PLACE + "/{{ item }}", "state": "directory"}}]),
        "secrets.yml": "".join(f"secret{n}: made-up-value-{n}\n" for n in range(500)),
        "password": "made-up",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    encrypt = [runbook, "vault", "encrypt", "--vault-password-file", "password", "secrets.yml"]
    subprocess.run(encrypt, cwd=folder, check=True, capture_output=True)


def play(folder: Path, command: list[str], tasks: list[object]) -> float:
    (folder / "site.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    start = time.perf_counter()
    subprocess.run([*command, "site.yml"], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - start


def main(inventory: str, *engines: str) -> None:
    commands = [[str(Path(engine).absolute()), "-i", str(Path(inventory).absolute())] for engine in engines]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, commands[0][0])
        for title, (tasks, flags) in CASES.items():
            for command in commands:
                play(folder, commands[0], [{"file": {"path": PLACE, "state": s}} for s in ("absent", "directory")])
                try:
                    first, *again = (play(folder, command + flags, tasks) for _ in range(4))
                    figures = f"first {first:6.2f} s  again {statistics.median(again):6.2f} s"
                except subprocess.CalledProcessError:
                    figures = "failed"
                print(f"{title:28} {Path(command[0]).name:18} {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
