"""From a file, frame or array to a table."""
