"""Sets Ansible's library up as its own commands would, and serves runbook."""

from __future__ import annotations

import os
from typing import IO, Any

from ansible import constants
from ansible.plugins import loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

from controller import channel, files

_playbook_folders: list[str] = []


def add_folders(folders: list[tuple[str, str]]) -> None:
    """A library holds modules. A project, the folder of a playbook or a role, may hold plugins and collections."""
    for kind, folder in folders:
        if kind == "library":
            loader.module_loader.add_directory(str(folder))
            continue
        loader.add_all_plugin_dirs(str(folder))
        if os.path.isdir(os.path.join(folder, "collections")):
            _playbook_folders.insert(0, str(folder))
            AnsibleCollectionConfig.playbook_paths = _playbook_folders
    # These two look at their folders only once.
    for jinja in (loader.filter_loader, loader.test_loader):
        jinja._cached_non_collection_wrappers = {}


def pass_on_messages() -> None:
    """runbook prints, so that secrets are masked."""

    def sender(kind: str) -> Any:
        return lambda _self, msg, *_, **__: channel.tell(kind, str(msg).encode(errors="replace").decode())

    Display.display = sender("notice")
    Display.warning = sender("warning")
    Display.deprecated = sender("warning" if constants.DEPRECATION_WARNINGS else "trace")


def serve(reader: IO[bytes], writer: IO[bytes]) -> None:
    channel.attach(reader, writer)
    pass_on_messages()
    files.offer_passwords()
    loader.init_plugin_loader()
    channel.listen()
