from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    TRANSFERS_FILES = True

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        if "text" not in self._task.args:
            raise AnsibleActionFail("text is required")
        path = self._transfer_data(self._connection._shell.tmpdir + "/note", self._task.args["text"])
        text = self._low_level_execute_command(f"cat {path}")["stdout"]
        result = self._execute_module(
            "probe", {"text": text + self._templar.template(task_vars["suffix"])}, task_vars=task_vars
        )
        return {**result, "again": self._templar.template(result["template"])}
