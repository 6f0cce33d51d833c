"""The plugin hooks, and the registry of the names that plugins add through them."""
