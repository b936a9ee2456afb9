"""Plugins, their options and the settings of a run. Nothing here imports torch."""
