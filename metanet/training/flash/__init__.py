"""`auto` within a number of bytes: fit a smooth network, shrink it, round it, and search the integer network."""
