"""Plug-in base classes, their loader and the built-in ones."""
