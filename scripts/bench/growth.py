#!/usr/bin/env python3
"""Measures how time and memory grow when one dimension of a job grows tenfold: growth.py ENGINE [CASE...]

No host is contacted. Each figure is the median of three runs, and includes starting the program.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Json = dict[str, object]
# The files of a project, and the arguments that follow the inventory.
Project = tuple[dict[str, object], list[str]]
CASES: dict[str, tuple[int, Callable[[int], Project]]] = {}
ALLOWED_GROWTH = 12


def case(small: int) -> Callable[[Callable[[int], Project]], None]:
    return lambda make: CASES.update({make.__name__.replace("_", "-"): (small, make)})


def project(tasks: list[Json], hosts: int = 1, files: Json | None = None, **keywords: object) -> Project:
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks, **keywords}
    return {"hosts": f"[web]\nn[1:{hosts}]\n", "site.yml": [play], **(files or {})}, ["site.yml"]


def role(name: str) -> Json:
    return {
        f"roles/{name}/defaults/main.yml": {f"{name}_{key}": key for key in range(20)},
        f"roles/{name}/vars/main.yml": {f"{name}_sum": f"{{{{ {name}_1 + {name}_2 }}}}"},
        f"roles/{name}/tasks/main.yml": [{"assert": {"that": f"{name}_sum == 3", "quiet": True}}] * 10,
    }


@case(1000)
def hosts(size: int) -> Project:
    tasks: list[Json] = [
        {"set_fact": {"rack": "r{{ (inventory_hostname[1:] | int) % 20 }}"}},
        {"set_fact": {"label": "{{ rack }}-{{ inventory_hostname | upper }}"}},
        {"fail": None, "when": "inventory_hostname not in groups.web"},
        {"assert": {"that": "hostvars[groups.web[0]].label is defined", "quiet": True}},
    ]
    return project(tasks, size)


@case(1000)
def host_files(size: int) -> Project:
    files: Json = {f"host_vars/n{host}.yml": {"number": host} for host in range(1, size + 1)}
    return project([{"debug": {"var": "number"}}], size, files)


@case(1000)
def batches(size: int) -> Project:
    return project([{"debug": {"msg": "{{ ansible_play_batch | length }}"}}], size, serial=5)


@case(1000)
def group_by(size: int) -> Project:
    key = "rack{{ (inventory_hostname[1:] | int) // 10 }}"
    return project([{"group_by": {"key": key, "parents": "racks"}}, {"debug": {"var": "group_names"}}], size)


@case(1000)
def add_host(size: int) -> Project:
    return project([{"add_host": {"name": "new{{ item }}", "groups": "new"}, "loop": list(range(size))}])


@case(1000)
def tasks(size: int) -> Project:
    return project([{"name": f"t{n}", "set_fact": {f"v{n}": f"{{{{ {n} + 1 }}}}"}} for n in range(size)])


@case(1000)
def items(size: int) -> Project:
    return project([{"debug": {"msg": "{{ item }}"}, "loop": list(range(size)), "register": "all_of_them"}])


@case(10_000)
def variables(size: int) -> Project:
    files: Json = {"group_vars/all.yml": {f"v{n}": f"{{{{ {n} }}}}" for n in range(size)}}
    return project([{"debug": {"var": f"v{n}"}} for n in range(20)], 20, files)


@case(30)
def roles(size: int) -> Project:
    files = {path: content for n in range(size) for path, content in role(f"r{n}").items()}
    return project([], 10, files, roles=[f"r{n}" for n in range(size)])


@case(300)
def included_roles(size: int) -> Project:
    return project([{"include_role": {"name": "r"}, "loop": list(range(size))}], 1, role("r"))


@case(1000)
def included_tasks(size: int) -> Project:
    files: Json = {"more.yml": [{"debug": {"var": "item"}}]}
    return project([{"include_tasks": "more.yml", "loop": list(range(size))}], 1, files)


@case(300)
def handlers(size: int) -> Project:
    notifying: list[Json] = [{"debug": None, "changed_when": True, "notify": f"h{n}"} for n in range(size)]
    return project(notifying, 5, handlers=[{"name": f"h{n}", "debug": None} for n in range(size)])


@case(10_000)
def template_lines(size: int) -> Project:
    files: Json = {
        "big.j2": f"{{% for n in range({size}) %}}\nserver {{{{ n }}}} {{{{ role | upper }}}};\n{{% endfor %}}"
    }
    return project([{"set_fact": {"text": "{{ lookup('template', 'big.j2') }}"}}], 1, files, vars={"role": "web"})


@case(100)
def all_hostvars(size: int) -> Project:
    """Every host reads every host, so this job itself grows a hundredfold."""
    text = "{% for host in groups.web %}{{ hostvars[host].address }} {% endfor %}"
    return project([{"set_fact": {"address": "{{ inventory_hostname }}:80"}}, {"set_fact": {"peers": text}}], size)


@case(1000)
def inventory_list(size: int) -> Project:
    return project([], size, {"group_vars/all.yml": {f"v{n}": n for n in range(20)}})[0], ["inventory", "--list"]


@case(30)
def syntax_check(size: int) -> Project:
    return tasks_of(size), ["site.yml", "--syntax-check"]


def tasks_of(size: int) -> Json:
    return project([{"name": f"t{n}", "copy": {"content": "{{ a }}", "dest": f"/{n}"}} for n in range(size)])[0]


def run_once(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds and megabytes. GNU time reads the memory, as a child of this process would count ours too."""
    start = time.perf_counter()
    timed = ["time", "--format=%M", "--output=peak", *command]
    subprocess.run(timed, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, int(Path(folder, "peak").read_text()) / 1024


def measure(engine: str, made: Project) -> list[float]:
    files, arguments = made
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            # The first line keeps this from being read as JSON, which few people write.
            path.write_text(content if isinstance(content, str) else "---\n" + json.dumps(content, indent=1))
        runs = [run_once([engine, *arguments, "-i", "hosts"], folder) for _ in range(3)]
    return [statistics.median(figures) for figures in zip(*runs, strict=True)]


def main(engine: str, *chosen: str) -> bool:
    too_steep = False
    for name in chosen or CASES:
        size, make = CASES[name]
        small, large = (measure(os.path.abspath(engine), make(size * factor)) for factor in (1, 10))
        seconds, memory = (after / before for before, after in zip(small, large, strict=True))
        too_steep |= max(seconds, memory) > ALLOWED_GROWTH * (10 if name == "all-hostvars" else 1)
        print(
            f"{name:15} {size:6}: {small[0]:6.3f} s {small[1]:4.0f} MB   tenfold: {large[0]:6.3f} s {large[1]:4.0f} MB"
            f"   time x{seconds:.1f}  memory x{memory:.1f}",
            flush=True,
        )
    return too_steep


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
