from click.testing import CliRunner

from metanet.cli import main


def test_a_sound_algorithm_exits_0():
    run = CliRunner().invoke(main, ["check", "hill_climb"])
    assert run.exit_code == 0
    assert run.stdout.count("ok ") == 21
    assert "Centre bias: 1 times" in run.stdout


def test_a_broken_law_is_named_with_its_cause_and_exits_1():
    run = CliRunner().invoke(main, ["check", "backprop(rate=1e-9)"])
    assert run.exit_code == 1
    assert "FAIL  Law 14" in run.stdout
    assert "steps of the wrong size" in run.stdout


def test_an_unknown_name_exits_2():
    run = CliRunner().invoke(main, ["check", "lbfsg"])
    assert run.exit_code == 2
    assert "Did you mean 'lbfgs'" in run.stderr
