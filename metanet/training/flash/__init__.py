"""`auto` within a number of bytes: train a float network, prune it, quantize it, and hill-climb on the integers."""
