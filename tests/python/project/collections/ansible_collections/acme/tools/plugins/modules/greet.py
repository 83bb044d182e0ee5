from ansible.module_utils.basic import AnsibleModule

from ..module_utils.words import HELLO

module = AnsibleModule({"name": {"required": True}})
module.exit_json(greeting=f"{HELLO} {module.params['name']}")
