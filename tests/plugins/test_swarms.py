import copy
import math

import numpy as np
import pytest

import metanet
from metanet.testing.bias import centre_bias
from metanet.testing.probes import network

SWARMS = ["gwo", "woa", "hho", "ssa"]


def bowl(x):
    return float(((x - 0.3) ** 2).sum())


class Draws:
    """Stands in for the generator: each call gives the next of these arrays."""

    def __init__(self, *arrays):
        self.arrays = list(arrays)

    def random(self, size=None, out=None):
        return np.reshape(np.array(self.arrays.pop(0), float), size or out.shape)

    standard_normal = random

    def integers(self, _, size):
        return np.reshape(self.arrays.pop(0), size)


def placed(started, name, points, horizon, **settings):
    """A swarm on |x| whose first members are these points."""
    swarm = metanet.get(name).replace(size=len(points), **settings)
    swarm, seen = started(swarm, lambda x: abs(x[0]), dim=1, horizon=horizon)
    swarm.x[:, 0] = points
    swarm.advance(len(points))
    seen.clear()
    return swarm, seen


def test_wolves_by_hand(started):
    pack, seen = placed(started, "gwo", [4, -1, 3, 2], horizon=16)
    # A quarter of the way, a is 1.5. These give A = 0.75, −1.5, 0 and C = 1, 0.5, 2, for α = −1, β = 2 and δ = 3.
    pack.rng = Draws(*([[r1] * 4, [r2] * 4] for r1, r2 in ((0.75, 0.5), (0, 0.25), (0.5, 1))))
    pack.advance(4)
    # For the wolf at 4: −1 − 0.75·5 = −4.75, 2 + 1.5·3 = 6.5, and 3.
    np.testing.assert_allclose(np.ravel(seen), np.array([4.75, 7, 4, 3.25]) / 3)
    np.testing.assert_allclose(pack.leaders.x.ravel(), [-1, 3.25 / 3, 4 / 3])


def test_whales_by_hand(started):
    pod, seen = placed(started, "woa", [4, -1, 3], horizon=12, spiral=2)
    # a is 1.5. The first encircles with A = 0.75 and C = 0.5. The second, with A = −1.5 and C = 1.5, follows the whale
    # at 3. The third spirals with l = 0.5.
    pod.rng = Draws([[0.75, 0, 0], [0.25, 0.75, 0], [0, 0, 0.75], [0.4, 0.4, 0.5]], [2])
    pod.advance(3)
    np.testing.assert_allclose(np.ravel(seen), [-1 - 0.75 * 4.5, 3 + 1.5 * 5.5, -1 - 4 * math.e])


def test_salps_by_hand(started):
    chain, seen = placed(started, "ssa", [4, -1, 3, 2], horizon=16, init_range=5)
    chain.rng = Draws([[0.9, 0.2], [0.7, 0.1]])
    chain.advance(4)
    c1 = 2 / math.e
    first, second = -1 + c1 * 4, -1 - c1 * -3
    np.testing.assert_allclose(np.ravel(seen), [first, second, (3 + second) / 2, (2 + (3 + second) / 2) / 2])


def test_hawks_by_hand(started):
    cast, seen = placed(started, "hho", [4, -2, 3, 5, 6, -1, 6], horizon=28, init_range=5, levy_scale=0.5)
    # The rabbit is at −1 and the mean at 3. E is 1.5·(2·r0 − 1), J is 1.5, and r1 and r2 are 0.5 and 0.25.
    energy = np.array([1.2, -1.2, 0.6, -0.6, 0.3, 0.3, 0.9])
    coins = [1, 0, 1, 0, 1, 0, 0]
    moves = [(energy / 1.5 + 1) / 2, [0.5] * 7, [0.25] * 7, [0.25] * 7, coins]
    cast.rng = Draws(moves, [2] * 7, [[32, 1], [-8, 1]], [0.5, 0.5])
    cast.advance(7)
    perch, tree = 3 - 0.5 * abs(3 - 0.5 * 4), -1 - 3 - 0.5 * (-5 + 2.5)
    soft, soft_dive = -1 - 3 - 0.6 * abs(-1.5 - 3), -1 + 0.6 * abs(-1.5 - 5)
    hard, hard_dive, last_dive = -1 - 0.3 * 7, -1 - 0.3 * abs(-1.5 - 3), -1 - 0.9 * abs(-1.5 - 6)
    np.testing.assert_allclose(np.ravel(seen), [perch, tree, soft, soft_dive, hard, hard_dive, last_dive])

    # The last two dives were for the worse. Their Lévy steps are 32σ / 8^(2/3) = 8σ, and σ; only the first then helps.
    sigma = (math.gamma(2.5) * math.sin(0.75 * math.pi) / (math.gamma(1.25) * 1.5 * 2**0.25)) ** (1 / 1.5)
    cast.advance(2)
    again = [hard_dive + 0.25 * 8 * sigma, last_dive + 0.25 * sigma]
    np.testing.assert_allclose(np.ravel(seen[7:]), again)
    np.testing.assert_allclose(cast.x.ravel(), [perch, tree, soft, soft_dive, hard, again[0], 6])
    np.testing.assert_allclose(cast.f, abs(cast.x.ravel()))


def test_the_leaders_are_the_three_best_so_far(started):
    pack, seen = started("gwo(size=7)", bowl)
    pack.advance(210)
    np.testing.assert_array_equal(pack.leaders.x, sorted(seen, key=bowl)[:3])


def test_a_searching_whale_draws_its_prey_for_each_coordinate(started):
    pod, _ = started("woa(size=3)", dim=4)
    pod.advance(3)
    x, pod.rng = pod.x.copy(), Draws([[0] * 3, [0.5] * 3, [0] * 3, [0, 1, 1]], [2, 1, 0, 2])
    prey = x[[2, 1, 0, 2], range(4)]
    np.testing.assert_allclose(pod.ask()[0], prey + 2 * (1 - 3 / 1000) * abs(prey - x[0]))


@pytest.mark.parametrize("name", SWARMS)
def test_cutoffs_do_not_change_the_search(name):
    exact = copy.copy(problem := network())
    exact.evaluate = lambda points: type(problem).evaluate(problem, points)
    cut, whole = (metanet.minimize(each, name, budget=1_500, seed=0) for each in (problem, exact))
    np.testing.assert_array_equal(cut.x, whole.x)
    assert np.isfinite(cut.population.f).all()


@pytest.mark.parametrize("name", SWARMS)
def test_a_swarm_moves_on_past_its_budget(started, name):
    swarm, seen = started(name, bowl, horizon=600)
    swarm.advance(750)
    assert np.std(seen[660:], axis=0).min() > 0.01


def test_all_but_the_salps_favour_the_origin():
    assert min(map(centre_bias, ["gwo", "woa", "hho"])) > 1_000
    assert centre_bias("ssa") < 5
