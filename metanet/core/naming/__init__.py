"""The names that plugins register."""
