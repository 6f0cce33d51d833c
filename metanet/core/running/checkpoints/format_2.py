"""From format 2 to format 3. Format 2 held every attribute of the framework's objects, under its private name."""

import math
import sys
from typing import Any

import numpy as np

from metanet.core.problems.problem import Problem
from metanet.core.running.checkpoints.snapshot import add_array, nodes

Node = dict[str, Any]


def upgrade(tree: Node, arrays: dict[str, np.ndarray], problem: Problem) -> None:
    """Rewrites a snapshot in place. `problem` is the one that it was taken on."""
    _Upgrade(tree, arrays, problem).run()


class _Upgrade:
    def __init__(self, tree: Node, arrays: dict[str, np.ndarray], problem: Problem) -> None:
        self.tree, self.arrays, self.problem = tree, arrays, problem
        self.by_id = {node["id"]: node for node in nodes(tree) if "id" in node}
        self.last_id = max(self.by_id)

    def run(self) -> None:
        every_node = list(nodes(self.tree))
        objects = [node for node in every_node if "object" in node]
        for node in every_node:
            if node.get("type") == "Finding":
                node["type"] = "Solution"
        for node in objects:
            if "problem" in node["state"] and "horizon" in node["state"]:
                self._upgrade_optimizer(node["state"])
            if node["object"] == "Race" and "lowest" in node["state"]:
                self._upgrade_race(node["state"])
        for node in objects:
            if node["object"] == "Tracker":
                node["state"] = self._tracker(node["state"])
        search = self.tree["state"]
        search["monitor"]["state"] = self._monitor(search["monitor"]["state"])
        if "reviews" in search:
            search["reevaluation"] = search.pop("reviews")
            self._upgrade_reevaluation(search["reevaluation"]["state"])
        # A `SimulatedProblem` minimized its score's negative. It alone maximizes without declaring so.
        if self.problem.signs.item(0) < 0 and "maximize" not in self.problem.declarations():
            self._negate_reported_values(search["monitor"]["state"])

    def _upgrade_optimizer(self, state: Node) -> None:
        """Each base class had its own counters for renewing noisy values."""
        if "_scored" not in state and "_batch" not in state:
            return
        due_at, next_member = sys.maxsize, state.pop("_rescored", 0)
        if "_rescoring_at" in state:
            due_at = state.pop("_rescoring_at")
        elif self.problem.noisy:
            spent = self._state_of(state["problem"])["spent"]
            untold = len(self.arrays[self._resolved(state["_values"])["array"]])
            due_at = spent - untold - state["told"] + state.pop("_stretch_began", 0) + 50
        state["_renewal"] = self._piece("Renewal", due_at=due_at, next_member=next_member)

    def _upgrade_race(self, state: Node) -> None:
        """Its leader was a population of at most one point."""
        x, f = (self.arrays[array["array"]] for array in state["leader"]["items"])
        rank, point = _sequence("tuple", state.pop("lowest")), None
        if len(f):
            point = _sequence("Point", add_array(self.arrays, x[0]), f.item(0))
        state["leader"] = self._piece("BestOnValidation", point=point, rank=rank)

    def _tracker(self, old: Node) -> Node:
        judge = self._state_of(old["judge"]) if "judge" in old else {}
        rules = [] if self.problem.bounds is None else [self._piece("Bounds")]
        if "rounding" in old:
            rules.append(old["rounding"])
        incumbent = {"best": old["_best"], "finder": old["_finder"], "record": judge.get("best")}
        search_range = {"in_use": old["_searched"], "proposed": old.get("_wider"), "grown": old["_widened"]}
        search_range |= {"edges": old.get("pressing", _sequence("list")), "reach": old.get("_reach", 1.0)}
        return {
            "domain": self._piece("Domain", rules=_sequence("list", *rules)),
            "budget": self._piece(
                "Budget", spent=old["spent"], cached_moves=old["moves"], extra_work=old["extra_work"]
            ),
            "keys": self._piece("Keys", count=judge.get("keys", 0)),
            "ranking": judge.get("scale") or self._piece("Ranking"),
            "incumbent": self._piece("Incumbent", **incumbent, archive=judge.get("archive")),
            "range": self._piece("GrowingRange", **search_range),
            "parts": old["parts"],
        }

    def _monitor(self, old: Node) -> Node:
        unchanged = "history", "first", "improved_at", "compared_at", "margin"
        new: Node = {name: old[name] for name in unchanged if name in old}
        new |= {name: old[f"_{name}"] for name in ("work", "latest_loss", "lowest_loss", "lowest_loss_at")}
        new |= {"next_check": old["next_look"], "best_rank": old["lowest"]}
        if old["chosen"] is not None:
            (x, error), score = old["chosen"]["items"], old.get("_chosen_value", math.inf)
            point = _sequence("Point", x, self.problem.signs.item(0) * score)
            rank = _sequence("tuple", error, old["chosen_loss"], score)
            new["chosen"] = self._piece("BestOnValidation", point=point, rank=rank)
        return new

    def _upgrade_reevaluation(self, state: Node) -> None:
        if state["candidates"] is not None:
            count = len(self.arrays[self._resolved(state["candidates"])["array"]])
            state["tallies"] = _sequence("list", *[_sequence("Tally")] * count)

    def _negate_reported_values(self, monitor: Node) -> None:
        for row in monitor["history"]["items"]:
            evaluations, seconds, best, validation, part = row["items"]
            row["items"] = [evaluations, seconds, -best, -validation, part]
        if monitor["first"] is not None:
            values = monitor["first"]["items"][1]
            values["items"] = [-value for value in values["items"]]

    def _piece(self, name: str, **state: Any) -> Node:
        self.last_id += 1
        return {"id": self.last_id, "object": name, "state": state}

    def _resolved(self, node: Node) -> Node:
        return self.by_id[node["same"]] if "same" in node else node

    def _state_of(self, node: Node) -> Node:
        return self._resolved(node)["state"]


def _sequence(kind: str, *items: Any) -> Node:
    return {"type": kind, "items": list(items)}
