"""From format 1 to format 2. Format 1 kept several best points, and did not note each search's population."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Point, Population
from metanet.core.running.checkpoints.restorer import Restorer
from metanet.core.running.checkpoints.snapshot import Snapshot, nodes


def upgrade(tree: Any, arrays: dict[str, np.ndarray]) -> None:
    """Rewrites a snapshot in place."""

    def stored(array: np.ndarray) -> dict[str, str]:
        arrays[key := f"added {len(arrays)}"] = array
        return {"array": key}

    read = Restorer(tree, arrays, Snapshot(None).classes).restore
    objects = [node for node in nodes(tree) if "object" in node]
    trackers = {node["id"]: node["state"] for node in objects if node["object"] == "Tracker"}
    for tracker in trackers.values():
        tracker.update(_best=tracker.pop("best"), _finder=None, _searched=None, _widened=None)
    monitor = tree["state"]["monitor"]["state"]
    seen, finder, monitor["first"] = read(monitor.pop("best")), monitor.pop("finder"), None
    monitor["lowest"] = {"type": "tuple", "items": [0.0, seen.f] if seen else [np.inf, np.inf]}
    monitor["compared_at"] = read(monitor["history"])[-1][0] if read(monitor["history"]) else 0
    starts = read(tree["state"].pop("start_values"))
    tree["state"]["start_table"] = stored(np.column_stack([starts, np.zeros_like(starts)]))
    for hybrid in (node["state"] for node in objects if node["object"] == "memetic"):
        # Its local searches shared one tracker, whose best point may be an earlier one's.
        whole, local = trackers[hybrid["problem"]["same"]], hybrid["parts"]["items"][1]["state"]
        found = read((part := trackers[local["problem"]["same"]])["_best"])
        if found and seen and found.f >= max(seen.f, read(local.get("_best_before", seen.f))):
            whole["_best"], whole["_finder"], part["_best"] = part["_best"], finder * (found.f == seen.f), None
    for node in objects:
        state = node["state"]
        if {"problem", "rng", "horizon"} <= state.keys() and "spent_in_turn" not in state:  # a search, but no hybrid
            tracker = trackers[state["problem"]["same"]]
            found = read(tracker["_best"])
            x, f = _population(state, read, len(read(tree["state"]["starts"]).T)).including(found).best()
            if len(f):
                node["population"] = {"type": "Population", "items": [stored(x), stored(f)]}
            if len(f) and (found is None or f[0] < found.f):
                tracker.update(_best={"type": "Point", "items": [stored(x[0].copy()), float(f[0])]}, _finder="")


def _population(state: dict[str, Any], read: Callable[[Any], Any], dim: int) -> Population:
    """The scored members of a search, and any other points among its attributes."""
    population = Population.empty(dim)
    if "_scored" in state:
        population = Population(*(read(state[name])[: state["_scored"]] for name in ("x", "f")))
    held = [
        read(item) for item in state.values() if isinstance(item, dict) and item.get("type") in ("Point", "Population")
    ]
    population = Population.join(population, *(each for each in held if isinstance(each, Population)))
    for point in (each for each in held if isinstance(each, Point) and each.f < np.inf):
        population = population.including(point)
    return population
