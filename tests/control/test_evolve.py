import json

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner

import metanet
from metanet import ControlProblem, MetanetError, evolve, minimize
from metanet.cli import main


def test_the_default_swings_a_real_pendulum_up():
    policy, env, total = evolve("pendulum", budget=40_000, seed=0), gymnasium.make("Pendulum-v1"), 0.0
    for seed in range(20):
        seen, _ = env.reset(seed=seed)
        for _ in range(200):
            seen, reward, *_ = env.step(policy(seen))
            total += reward
    assert total / 20 > -220 and policy.report["reward"] > -180
    assert 50 < policy.report["reward_sd"] < 150 and policy.report["steps"] > 40_000 * 32 * 200


@pytest.mark.parametrize("algorithm", ["pso", "de", "uabc", "pgpe", "islands(cma_es, annealing)"])
def test_any_algorithm_beats_doing_nothing(cart, algorithm):
    problem = ControlProblem(cart(), 3)
    result = minimize(problem, algorithm, budget=1500, seed=0)
    assert problem.test(result.chosen).mean() > 0.5 * problem.test(np.zeros(problem.dim)).mean()


def test_generations_meet_fresh_episodes_and_others_choose_and_report(cart, monkeypatch):
    calls, rewards = [], ControlProblem.rewards

    def noting(self, x, seeds, workers=None):
        calls.append((len(np.atleast_2d(x)), tuple(seeds)))
        return rewards(self, x, seeds, workers)

    monkeypatch.setattr(ControlProblem, "rewards", noting)
    evolve(cart(), "cma_es(offspring=10)", episodes=4, budget=200, seed=0)
    generations = {seeds: sum(n for n, other in calls if other == seeds) for _, seeds in calls if len(seeds) == 4}
    sizes = list(generations.values())  # single candidates are the run's estimates of its best
    assert max(sizes) == 10 and sizes.count(10) >= 18 and sum(sizes) == 200
    every = [seed for seeds in {seeds for _, seeds in calls} for seed in seeds]
    assert len(every) == len(set(every)) == len(sizes) * 4 + 512 + 1000 and len(calls[-1][1]) == 1000


def test_a_run_repeats_resumes_and_ignores_threads(cart, tmp_path):
    options = {"hidden": 3, "budget": 12_000, "seed": 1}
    whole = evolve(cart(), **options)
    assert evolve(cart(), **options, seconds=0.01, checkpoint=tmp_path / "run").report["evaluations"] < 12_000
    for other in evolve(cart(), **options, jobs=2), evolve(cart(), **options, checkpoint=tmp_path / "run"):
        np.testing.assert_array_equal(other.weights, whole.weights)
        assert other.report["reward"] == whole.report["reward"]

    class Cart(cart):
        def step(self, state, action, rng):
            return super().step(state, (0.5 * action[0],), rng)

    with pytest.raises(MetanetError, match="another problem"):
        evolve(Cart(), **options, checkpoint=tmp_path / "run")


def test_a_race_goes_on_past_its_plan(cart, tmp_path):
    first, longer = (evolve(cart(), hidden=3, budget=n, seed=0, checkpoint=tmp_path / "run") for n in (10_000, 25_000))
    assert longer.report["evaluations"] == 25_000 and longer.history.reward.max() >= first.history.reward.max() - 0.01


def test_a_target_ends_the_run():
    report = evolve("cartpole", target=500, seed=0).report
    assert report["stopped"] == "target" and report["evaluations"] < 10_000 and report["reward"] > 490


def test_a_study_compares_algorithms_on_a_task(cart):
    study = metanet.compare({"cart": ControlProblem(cart(), 2)}, ["random", "cma_es"], runs=2, budget=300, jobs=1)
    assert len(study.runs) == 4


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("pendulm", {}, "Did you mean 'pendulum'"),
        ("sphere", {}, "not a control task"),
        ("pendulum", {"hidden": 0, "recurrent": True}, "needs a hidden layer"),
        ("pendulum", {"episodes": 0}, "episodes"),
        ("pendulum", {"algorithm": "lbfgs"}, "gradient"),
    ],
)
def test_mistakes_are_named(task, options, message):
    with pytest.raises(MetanetError, match=message):
        evolve(task, **options)


SOURCE = """
import metanet

class Aim(metanet.Simulator):
    steps, actions = 3, [(-2, 2)]

    def reset(self, rng):
        return rng.uniform(-1, 1)

    def step(self, state, action, rng):
        return state, -abs(state - action[0]), False
"""


def test_the_command_takes_a_file_to_a_policy_a_plot_and_onnx(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "aim.py").write_text(SOURCE)
    command = "evolve aim.py:Aim --hidden 2 --budget 3000 --seed 0 --plot p.png -o p.safetensors --json"
    report = json.loads(CliRunner().invoke(main, command, catch_exceptions=False).stdout)
    policy = metanet.load_model("p.safetensors")
    assert policy.report == report and policy(0.5)[0] == pytest.approx(0.5, abs=0.05)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert CliRunner().invoke(main, "export p.safetensors -o p.onnx").exit_code == 0
    for wrong, message in ("aim.py:Aimm", "Did you mean 'Aim'"), ("aim.py", "aim.py:Cart"), ("no.py:A", "no file"):
        refusal = CliRunner().invoke(main, ["evolve", wrong])
        assert refusal.exit_code == 2 and message in refusal.stderr


def test_ctrl_c_saves_the_policy_so_far(tmp_path, monkeypatch):
    evaluate = ControlProblem.rewards

    def interrupted(self, x, seeds, workers=None):
        if self.steps_taken > 5e6 and len(seeds) == self.episodes:
            raise KeyboardInterrupt
        return evaluate(self, x, seeds, workers)

    monkeypatch.setattr(ControlProblem, "rewards", interrupted)
    done = CliRunner().invoke(main, ["evolve", "pendulum", "-o", str(tmp_path / "p")])
    assert done.exit_code == 130 and "Reward on 1,000 unseen episodes" in done.stdout
    assert metanet.load_model(tmp_path / "p").report["stopped"] == "interrupted"
