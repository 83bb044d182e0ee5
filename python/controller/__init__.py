"""The side process that runs plugins and packs modules, with the ansible-core that the user installed."""
