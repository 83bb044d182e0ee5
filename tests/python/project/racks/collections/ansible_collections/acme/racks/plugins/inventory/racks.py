from ansible.plugins.inventory import BaseInventoryPlugin, Constructable

DOCUMENTATION = """
name: racks
options:
  plugin: {description: This plugin., required: true}
  count: {description: How many hosts., type: int}
extends_documentation_fragment: [constructed]
"""


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "acme.racks.racks"

    def parse(self, inventory, loader, path, cache=True):
        super().parse(inventory, loader, path)
        self._read_config_data(path)
        for number in range(self.get_option("count")):
            host = inventory.add_host(f"node{number}")
            inventory.set_variable(host, "slot", number)
            inventory.set_variable(host, "label", "{{ 6 * 7 }}")
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, host)
