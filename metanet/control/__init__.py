"""Evolving controllers: simulators, their problem, policies and `evolve`."""
