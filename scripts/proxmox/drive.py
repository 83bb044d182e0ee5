"""Drives the simulator with proxmoxer, which sends forms where runbook sends JSON."""

import os
import tempfile
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from proxmoxer import ProxmoxAPI, ResourceException
from proxmoxer.tools import Tasks

PASSWORD = "simulated; pass=word"


def connect(**credentials: str) -> Any:
    return ProxmoxAPI(
        os.environ["PROXMOX_HOST"],
        port=os.environ["PROXMOX_PORT"],
        user=os.environ["PROXMOX_USER"],
        verify_ssl=os.environ["PROXMOX_CA_PATH"],
        **credentials,
    )


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"expected {wanted!r}, found {found!r}")


def finish(api: Any, upid: str, ending: str = "OK") -> None:
    expect(Tasks.blocking_status(api, upid, polling_interval=0.05)["exitstatus"], ending)


def refusal(request: Callable[[], object]) -> tuple[int, str]:
    try:
        request()
    except ResourceException as error:
        return error.status_code, error.content
    raise SystemExit("the request was not refused")


def life_of_a_clone(api: Any) -> None:
    vmid = int(api.cluster.nextid.get())
    node = api.nodes("Covenant")
    vm = node.qemu(vmid)
    finish(api, node.qemu(9000).clone.post(newid=vmid, name="web", full=1, storage="MD-3"))
    listed = next(row for row in api.cluster.resources.get(type="vm") if row["vmid"] == vmid)
    expect((listed["status"], listed.get("name")), ("unknown", None))

    vm.config.put(tags="B;a", sshkeys=quote("ssh-ed25519 A+/= a@b", safe=""), net0="virtio,bridge=vmbr1")
    finish(api, vm.resize.put(disk="scsi0", size="+1G"))
    finish(api, vm.resize.put(disk="scsi0", size="1G"), "shrinking disks is not supported")
    config = vm.config.get()
    expect((config["tags"], config["memory"]), ("a;b", "1024"))
    expect(config["scsi0"], f"MD-3:vm-{vmid}-disk-0,discard=on,size=4G")
    finish(api, vm.config.post(scsi0="MD-3:8"))
    expect(vm.config.get()["unused0"], f"MD-3:vm-{vmid}-disk-0")
    expect(refusal(lambda: vm.config.put(cores=2, digest=config["digest"]))[0], 500)

    finish(api, vm.status.start.post())
    vm.config.put(cores=4)
    expect([row for row in vm.pending.get() if "pending" in row], [{"key": "cores", "pending": 4}])
    finish(api, vm.delete(), f"VM {vmid} is running - destroy failed")
    finish(api, vm.status.shutdown.post(timeout=5))
    finish(api, vm.delete(purge=1))
    expect(refusal(vm.config.get), (500, f"Configuration file 'nodes/Covenant/qemu-server/{vmid}.conf' does not exist"))


def upload(api: Any) -> None:
    storage = api.nodes("fenix").storage("local")
    with tempfile.NamedTemporaryFile(suffix=".iso") as file:
        file.write(b"12345")
        file.flush()
        with open(file.name, "rb") as image:
            finish(api, storage.upload.post(content="iso", filename=image))
    expect([volume["size"] for volume in storage.content.get(content="iso")], [5])


def main() -> None:
    token = connect(token_name=os.environ["PROXMOX_TOKEN_ID"], token_value=os.environ["PROXMOX_TOKEN_SECRET"])
    expect(token.version.get()["version"], "9.1.0")
    life_of_a_clone(connect(password=PASSWORD))
    upload(token)
    expect(refusal(connect(token_name="other", token_value="wrong").nodes.get)[0], 401)
    print("proxmoxer agrees with the simulator")


if __name__ == "__main__":
    main()
