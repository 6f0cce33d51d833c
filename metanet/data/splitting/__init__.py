"""From a table to its training, validation and test rows."""
