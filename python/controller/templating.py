"""Filters, tests and lookups."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader
from ansible.template import Templar

from controller.files import new_loader
from controller.variables import Variables


def tools_for(variables: Variables) -> dict[str, Any]:
    """What a plugin reads files and renders templates with."""
    files = new_loader()
    files.set_basedir(variables.get("playbook_dir", "."))
    return {"loader": files, "templar": Templar(loader=files, variables=variables)}


@contextlib.contextmanager
def rendering(templar: Any) -> Iterator[None]:
    """Since 2.19, plugins may count on being called from within a template."""
    if not hasattr(templar, "_engine"):
        yield
        return
    from ansible._internal._templating._engine import TemplateOptions
    from ansible._internal._templating._jinja_common import JinjaCallContext
    from ansible._internal._templating._utils import TemplateContext

    context = TemplateContext(template_value="", templar=templar._engine, options=TemplateOptions.DEFAULT)
    with context, JinjaCallContext(accept_lazy_markers=False):
        yield


def admit_variables() -> None:
    """Since 2.19, Ansible's Jinja takes only the mappings that it knows, and renders a variable as it is read."""
    from ansible._internal._templating import _jinja_bits

    flatten = _jinja_bits._flatten_and_lazify_vars

    class Rendered(Variables):
        def __init__(self, source: Variables) -> None:
            vars(self).update(vars(source))

        def __getitem__(self, name: str) -> Any:
            value = super().__getitem__(name)
            return value if name == "hostvars" else next(flatten({name: value}))[name]

    _jinja_bits._flatten_and_lazify_vars = lambda m: [Rendered(m)] if isinstance(m, Variables) else flatten(m)


if hasattr(Templar, "evaluate_expression"):
    admit_variables()


@functools.cache
def bare_templar() -> Any:
    return Templar(loader=new_loader(), variables={})


def find(kind: str, name: str) -> Any:
    return getattr(loader, f"{kind}_loader").get(str(name))


def is_own(kind: str, name: str) -> bool:
    """Whether a short name stands for the project's own filter or test, rather than for Ansible's."""
    plugin = find(kind, name)
    return plugin is not None and "/ansible/plugins/" not in plugin._original_path


def apply(kind: str, name: str, positional: list[Any], named: dict[str, Any]) -> Any:
    plugin = find(kind, name)
    if plugin is None:
        raise AnsibleError(f"No {kind} named '{name}'.")
    function, templar = plugin.j2_function, bare_templar()
    if wanted := getattr(function, "jinja_pass_arg", None):
        environment = getattr(templar, "_engine", templar).environment
        context = environment.from_string("").new_context(Variables(), shared=True)
        first = {"environment": environment, "context": context, "eval_context": context.eval_ctx}
        positional.insert(0, first[wanted.name])
    with rendering(templar):
        result = function(*positional, **named)
        return list(result) if isinstance(result, Iterator) else result


def lookup(name: str, positional: list[Any], named: dict[str, Any]) -> Any:
    variables = Variables()
    tools = tools_for(variables)
    plugin = loader.lookup_loader.get(str(name), **tools)
    if plugin is None:
        raise AnsibleError(f"The lookup plugin '{name}' was not found.")
    with rendering(tools["templar"]):
        return plugin.run(positional, variables=variables, **named)
