"""From format 1 to format 2. Format 1 kept several best points, and did not note each search's population."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Point, Population
from metanet.core.running.checkpoints.restorer import Restorer
from metanet.core.running.checkpoints.snapshot import Snapshot, add_array, nodes


def upgrade(tree: Any, arrays: dict[str, np.ndarray]) -> None:
    """Rewrites a snapshot in place."""
    _Upgrade(tree, arrays).run()


class _Upgrade:
    def __init__(self, tree: Any, arrays: dict[str, np.ndarray]) -> None:
        self.search, self.arrays = tree["state"], arrays
        self.read = Restorer(tree, arrays, Snapshot(None).classes).restore
        self.objects = [node for node in nodes(tree) if "object" in node]
        self.trackers = {node["id"]: node["state"] for node in self.objects if node["object"] == "Tracker"}

    def run(self) -> None:
        for tracker in self.trackers.values():
            tracker.update(_best=tracker.pop("best"), _finder=None, _searched=None, _widened=None)
        monitor = self.search["monitor"]["state"]
        best, finder, history = self.read(monitor.pop("best")), monitor.pop("finder"), self.read(monitor["history"])
        monitor["first"], monitor["compared_at"] = None, history[-1][0] if history else 0
        monitor["lowest"] = {"type": "tuple", "items": [0.0, best.f] if best else [np.inf, np.inf]}
        starts = self.read(self.search.pop("start_values"))
        self.search["start_table"] = add_array(self.arrays, np.column_stack([starts, np.zeros_like(starts)]))
        for node in self.objects:
            if node["object"] == "memetic" and best:
                self._upgrade_memetic(node["state"], best, finder)
        for node in self.objects:
            is_optimizer = {"problem", "rng", "horizon"} <= node["state"].keys()
            is_hybrid = "spent_in_turn" in node["state"]
            if is_optimizer and not is_hybrid:
                self._add_population(node)

    def _upgrade_memetic(self, hybrid: dict[str, Any], best: Point, finder: str) -> None:
        """Its local searches shared one tracker, whose best point may be an earlier search's. That moves up."""
        local = hybrid["parts"]["items"][1]["state"]
        own_tracker, local_tracker = self._tracker_of(hybrid), self._tracker_of(local)
        found = self.read(local_tracker["_best"])
        if found and found.f >= max(best.f, self.read(local.get("_best_before", best.f))):
            own_tracker.update(_best=local_tracker["_best"], _finder=finder if found.f == best.f else "")
            local_tracker["_best"] = None

    def _add_population(self, optimizer: dict[str, Any]) -> None:
        tracker, dim = self._tracker_of(optimizer["state"]), self.read(self.search["starts"]).shape[1]
        found = self.read(tracker["_best"])
        x, f = _population(optimizer["state"], self.read, dim).including(found).best()
        if not len(f):
            return
        members = [add_array(self.arrays, x), add_array(self.arrays, f)]
        optimizer["population"] = {"type": "Population", "items": members}
        if found is None or f[0] < found.f:  # It was received, which format 1 did not note on the tracker.
            best = {"type": "Point", "items": [add_array(self.arrays, x[0].copy()), float(f[0])]}
            tracker.update(_best=best, _finder="")

    def _tracker_of(self, optimizer: dict[str, Any]) -> dict[str, Any]:
        return self.trackers[optimizer["problem"]["same"]]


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
