"""Inventory and vars plugins."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import inventory_loader, vars_loader

from controller.files import new_loader


def read_inventory(name: str, file: str) -> dict[str, Any]:
    """What the plugin finds, as an inventory script would print it."""
    plugin, data, file = inventory_loader.get(str(name)), InventoryData(), str(file)
    if plugin is None:
        raise AnsibleError(f"inventory config '{file}' specifies unknown plugin '{name}'")
    if not plugin.verify_file(file):
        raise AnsibleError(f"inventory source '{file}' could not be verified by inventory plugin '{name}'")
    plugin.parse(data, new_loader(), file, cache=True)
    if getattr(plugin, "_cache", None) is not None and hasattr(plugin, "update_cache_if_changed"):
        plugin.update_cache_if_changed()
    data.reconcile_inventory()
    listing: dict[str, Any] = {
        group.name: {
            "hosts": [host.name for host in group.hosts],
            "children": [child.name for child in group.child_groups],
            "vars": group.vars,
        }
        for group in data.groups.values()
    }
    # In the order in which the plugin found them.
    listing["all"]["hosts"] = list(data.hosts)
    ours = ("inventory_file", "inventory_dir")
    own = {name: {key: host.vars[key] for key in host.vars if key not in ours} for name, host in data.hosts.items()}
    return {**listing, "_meta": {"hostvars": own}}


def read_variables(folder: str, name: str, is_host: bool) -> list[Any]:
    """What each vars plugin but `host_group_vars` has for a host or a group."""
    entity = Host(str(name)) if is_host else Group(str(name))

    def is_enabled(plugin: Any) -> bool:
        is_asked_for = plugin._load_name in constants.VARIABLE_PLUGINS_ENABLED
        is_wanted = is_asked_for or not getattr(plugin, "REQUIRES_ENABLED", False)
        return is_wanted and not plugin._load_name.endswith("host_group_vars")

    plugins = list(vars_loader.all())
    plugins += [vars_loader.get(full) for full in constants.VARIABLE_PLUGINS_ENABLED if "." in full]
    if None in plugins:
        raise AnsibleError("one that vars_plugins_enabled names is not installed")
    return [plugin.get_vars(new_loader(), str(folder), [entity]) for plugin in plugins if is_enabled(plugin)]
