"""Driving an optimizer on a problem: stop rules, checkpoints and results."""
