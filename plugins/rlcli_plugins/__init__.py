"""Plugins that ship with rlcli. They use only `rlcli.plugin`, as a third party would."""
