import random

import numpy as np
import pytest
from deap import base, tools

import metanet
import metanet.testing
from metanet import MetanetError, minimize
from metanet_deap import ToolboxGA


def toolbox(sigma=0.5):
    box = base.Toolbox()
    box.register("select", tools.selTournament, tournsize=3)
    box.register("mate", tools.cxBlend, alpha=0.5)
    box.register("mutate", tools.mutGaussian, mu=0, sigma=sigma, indpb=0.3)
    return box


def started(spec, problem):
    optimizer, tracker = metanet.get(spec), metanet.Tracker(problem, "test")
    optimizer.start(tracker, np.random.default_rng(0), 1000)
    tracker.allow(len(optimizer.f))
    optimizer.advance(len(optimizer.f))
    return optimizer


@pytest.mark.parametrize(
    "spec",
    [
        "deap_ga(mate='cxOnePoint', select='selBest')",
        "deap_ga(mate='cxUniform', mutate='mutPolynomialBounded')",
        "deap_ga(mate='cxBlend')",
        "deap_ga(mate='cxSimulatedBinary')",
        "deap_pso(select='selTournament', mutpb=0.1)",
    ],
)
def test_each_operator_works_without_the_global_generator(spec):
    before = random.getstate()
    assert minimize("sphere(dim=5)", spec, budget=2000, seed=0).f < 0.3  # Random search reaches about 2.
    assert random.getstate() == before


def test_crossover_swaps_genes_and_loses_none():
    # On NumPy rows, DEAP's cxTwoPoint would copy one parent over the other instead.
    ga = started("deap_ga(individuals=2, cxpb=1, mutpb=0)", metanet.get_problem("sphere(dim=20)"))
    ga.toolbox.register("select", lambda individuals, k: individuals)
    parents, children = ga.x.copy(), ga.ask()
    assert not np.array_equal(children, parents)
    assert np.array_equal(np.sort(children, axis=0), np.sort(parents, axis=0))


def test_mutation_has_the_rate_and_size_that_were_set():
    ga = started("deap_ga(cxpb=0, mutpb=1, indpb=0.1, sigma=0.3)", metanet.get_problem("sphere(dim=400)"))
    ga.toolbox.register("select", lambda individuals, k: individuals)
    change = ga.ask() - ga.x
    assert (change != 0).mean() == pytest.approx(0.1, abs=0.01)
    assert change[change != 0].std() == pytest.approx(0.3, rel=0.05)


def test_unchanged_offspring_keep_their_true_values():
    problem = metanet.get_problem("sphere")
    x, f = minimize(problem, "deap_ga", budget=500, seed=0).population
    assert np.array_equal(problem.evaluate(x), f)


def test_swarm_step_worked_by_hand():
    swarm = started("deap_pso(particles=3)", metanet.get_problem("sphere(dim=2)"))
    swarm.position, swarm.velocity[:] = swarm.x + 1, 0.5
    swarm.rng, (r1, r2) = np.random.default_rng(5), np.random.default_rng(5).random((2, 3, 2))
    x, leader = swarm.position.copy(), swarm.x[swarm.f.argmin()]
    assert swarm.ask() == pytest.approx(x + 0.7298 * (0.5 - 2.05 * r1 + 2.05 * r2 * (leader - x)))


def test_a_users_toolbox_keeps_every_law():
    metanet.testing.assert_conforms(ToolboxGA(toolbox()))


def test_a_toolbox_may_use_arrays_and_numpys_generator():
    def jitter(individual):
        individual += np.random.normal(0, 0.2, len(individual))  # noqa: NPY002
        return (individual,)

    box = toolbox()
    box.register("mutate", jitter)
    first, again = (minimize("sphere(dim=5)", ToolboxGA(box, arrays=True), budget=1000, seed=0) for _ in range(2))
    assert first.f == again.f < 0.3
    with pytest.raises(MetanetError, match="their length"):
        minimize("sphere(dim=5)", ToolboxGA(box), budget=1000, seed=0)  # On a list, += appends.


def test_a_checkpoint_from_other_operators_is_refused(tmp_path):
    minimize("sphere", ToolboxGA(toolbox()), budget=100, checkpoint=tmp_path / "run")
    with pytest.raises(MetanetError, match="another algorithm"):
        minimize("sphere", ToolboxGA(toolbox(sigma=0.1)), budget=200, checkpoint=tmp_path / "run")


def test_mistakes_are_named():
    with pytest.raises(MetanetError, match="no select or mate or mutate"):
        ToolboxGA(base.Toolbox())
    with pytest.raises(MetanetError, match="cxpb and mutpb"):
        metanet.get("deap_ga(cxpb=0, mutpb=0)")
    with pytest.raises(MetanetError, match="Did you mean 'cxBlend'"):
        metanet.get("deap_ga(mate='blend')")


def plain_toolbox(select=None):
    box = base.Toolbox()
    box.register("select", select or tools.selRandom)
    box.register("mate", tools.cxTwoPoint)
    box.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.2)
    box.register("evaluate", lambda individual: (sum(individual),))
    return box


@pytest.mark.parametrize("select", ["selRoulette", "selStochasticUniversalSampling", "selWorst"])
@pytest.mark.parametrize("individuals", [4, 50])
def test_a_selection_that_favours_the_worst_is_refused(select, individuals):
    box = plain_toolbox(getattr(tools, select) if select != "selWorst" else lambda all, k: tools.selWorst(all, 1) * k)
    with pytest.raises(metanet.MetanetError, match=r"toolbox\.select, .* favours high values"):
        metanet.minimize("sphere", ToolboxGA(box, individuals=individuals), budget=100)
    assert (
        metanet.minimize("sphere", ToolboxGA(plain_toolbox(), individuals=individuals), budget=100).evaluations == 100
    )


@pytest.mark.parametrize(
    "penalty", [tools.DeltaPenalty(all, 9.0), lambda evaluate: lambda *args: (evaluate(*args)[0] + 1,)]
)
def test_a_penalty_that_would_be_ignored_is_refused(penalty):
    box = plain_toolbox()
    box.decorate("evaluate", penalty)
    with pytest.raises(metanet.MetanetError, match=r"toolbox\.evaluate has a decorator"):
        ToolboxGA(box)
