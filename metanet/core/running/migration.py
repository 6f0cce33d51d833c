"""Reading checkpoints of an older format."""

from typing import Any

import numpy as np

from metanet.core.problems.arrays import Point, Population
from metanet.core.running.snapshot import Restorer, Snapshot, nodes


def from_format_1(tree: Any, arrays: dict[str, np.ndarray]) -> None:
    """Rewrites a snapshot in place. Format 1 kept several best points, and did not note each search's population."""
    read = Restorer(tree, arrays, Snapshot(None).classes).restore
    objects = [node for node in nodes(tree) if "object" in node]
    trackers = {node["id"]: node["state"] for node in objects if node["object"] == "Tracker"}
    monitor = tree["state"]["monitor"]["state"]

    def write(kind: str, *items: Any) -> dict[str, Any]:
        stored = {str(len(arrays) + place) + "+": item for place, item in enumerate(items)}
        arrays.update({key: np.array(item) for key, item in stored.items()})
        return {
            "type": kind,
            "items": [{"array": key} if np.ndim(item) else float(item) for key, item in stored.items()],
        }

    for state in trackers.values():
        state.update(_best=state.pop("best"), _finder=None, _searched=None, _widened=None)
    del monitor["best"], monitor["finder"]
    monitor["first"] = None
    for node in objects:
        state = node["state"]
        if "horizon" not in state or ("turn" in state and "parts" in state):
            continue
        tracker = trackers[state["problem"]["same"]]
        held = [
            read(item)
            for item in state.values()
            if isinstance(item, dict) and item.get("type") in ("Population", "Point")
        ]
        held.append(read(tracker["_best"]))
        groups = [each for each in held if isinstance(each, Population)]
        if "_scored" in state:
            groups.append(Population(*(read(state[name])[: state["_scored"]] for name in ("x", "f"))))
        points = [each for each in held if isinstance(each, Point) and each.f < np.inf]
        if not points and not any(len(group.f) for group in groups):
            continue
        population = Population.join(*groups) if groups else Population.empty(len(points[0].x))
        for point in points:
            population = population.including(point)
        node["population"], ranked = write("Population", *population), population.best()
        if tracker["_best"] is None or ranked.f[0] < held[-1].f:
            tracker.update(_best=write("Point", ranked.x[0], ranked.f[0]), _finder="")
