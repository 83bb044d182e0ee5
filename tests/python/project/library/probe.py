#!/usr/bin/python
import os
import sys
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.shout import shout

module = AnsibleModule(
    {"text": {"default": ""}, "token": {"no_log": True}, "do": {}, "path": {}},
    supports_check_mode=True,
)
do = module.params["do"]
if do == "raise":
    raise ValueError("it broke")
if do == "crash":
    print("no result", flush=True)
    os._exit(3)
if do == "linger":
    time.sleep(3)
    open(module.params["path"], "w").close()
if do == "warn":
    module.warn("mind this")
was_preloaded = "colorsys" in sys.modules
__import__("colorsys")
was_touched = hasattr(sys, "touched")
sys.touched = True
module.exit_json(
    changed=True,
    text=shout(module.params["text"]),
    token=module.params["token"],
    check=module.check_mode,
    color=os.environ.get("COLOR"),
    parent=os.getppid(),
    was_touched=was_touched,
    was_preloaded=was_preloaded,
    template="{" + "{ 6 * 7 }}",
    diff={"before": "old\n", "after": "new\n"},
)
