"""How plugins read the user's files, vaulted ones included."""

from __future__ import annotations

from typing import Any

from ansible.parsing import vault
from ansible.parsing.dataloader import DataLoader

from controller.channel import tell

_secrets: list[tuple[str, Any]] = []


def new_loader() -> Any:
    loader = DataLoader()
    loader.set_vault_secrets(_secrets)
    return loader


def use_passwords(passwords: list[tuple[str, bytes]]) -> None:
    _secrets.extend((str(identity), vault.VaultSecret(password)) for identity, password in passwords)
    decrypt = vault.VaultLib.decrypt_and_get_vault_id

    def decrypt_and_tell(*positional: Any, **named: Any) -> Any:
        opened = decrypt(*positional, **named)
        tell("secret", opened[0].decode(errors="replace"))
        return opened

    vault.VaultLib.decrypt_and_get_vault_id = decrypt_and_tell


def offer_passwords() -> None:
    """Since 2.19, a `!vault` value finds them by itself."""
    if hasattr(vault, "VaultSecretsContext"):
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext(_secrets))
