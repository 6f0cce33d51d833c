"""From a table's columns to a network's numbers."""
