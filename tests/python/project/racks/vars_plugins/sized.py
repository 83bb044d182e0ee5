from ansible.inventory.host import Host
from ansible.plugins.vars import BaseVarsPlugin


class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        return {"size": len(entities[0].name)} if isinstance(entities[0], Host) else {}
