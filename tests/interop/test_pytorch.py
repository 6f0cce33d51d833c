import copy

import numpy as np
import pytest

from metanet import MetanetError, TorchProblem, minimize

torch = pytest.importorskip("torch")
nn = torch.nn
LOSS = nn.CrossEntropyLoss(weight=torch.tensor([1.0, 3.0]))  # Its mean is no mean of chunks' means.


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.LSTM(6, 3, batch_first=True), nn.Linear(3, 2)

    def forward(self, x):
        return self.head(self.cell(x)[0][:, -1])


def convolutional():
    return nn.Sequential(nn.Conv1d(4, 3, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Tanh(), nn.Flatten(), nn.Linear(12, 2))


@pytest.fixture
def rows():
    torch.manual_seed(0)
    x = torch.randn(40, 4, 6)
    return x, (x[:, -1].sum(dim=1) > 0).long()


def plain_loss(module, weights, x, y):
    module = copy.deepcopy(module).eval()
    nn.utils.vector_to_parameters(torch.tensor(weights, dtype=torch.float32), module.parameters())
    return LOSS(module(x), y), module


@pytest.mark.parametrize("memory", [2**28, 4000])
@pytest.mark.parametrize("build", [convolutional, Recurrent])
def test_values_and_gradients_match_a_plain_forward_and_backward_pass(build, memory, rows):
    module = build()
    problem = TorchProblem(module, LOSS, *rows, memory=memory, group=2)
    points = np.random.default_rng(0).normal(size=(3, problem.dim))
    expected = [plain_loss(module, point, *rows)[0].item() for point in points]
    assert problem.evaluate(points) == pytest.approx(expected, rel=1e-5)
    loss, twin = plain_loss(module, points[0], *rows)
    loss.backward()
    value, gradient = problem.gradient(points[0])
    assert value == pytest.approx(expected[0], rel=1e-5)
    assert gradient == pytest.approx(torch.cat([p.grad.flatten() for p in twin.parameters()]).numpy(), abs=1e-5)
    assert module.training


def test_memory_limits_the_rows_in_one_pass(rows):
    module, lengths = convolutional(), []
    module.register_forward_pre_hook(lambda _, inputs: lengths.append(len(inputs[0])))
    problem = TorchProblem(module, LOSS, *rows, memory=4000)
    problem.evaluate(problem.weights())
    assert max(lengths) <= 10


def test_a_value_does_not_depend_on_its_batch(rows):
    problem = TorchProblem(convolutional(), LOSS, *rows)
    points = np.random.default_rng(0).normal(size=(27, problem.dim))
    assert problem.group > 1
    assert np.array_equal(problem.evaluate(points), np.concatenate([problem.evaluate(point) for point in points]))


def test_only_the_last_layer_is_tuned_and_written_back(rows):
    module = convolutional().eval()
    body, before = module[0].weight.clone(), LOSS(module(rows[0]), rows[1]).item()
    problem = TorchProblem(module, LOSS, *rows, parameters="5")
    result = minimize(problem, "lbfgs", x0=problem.weights(), budget=40, seed=0)
    assert problem.dim == 26
    assert result.history.best[0] == pytest.approx(before, rel=1e-5)
    assert LOSS(module(rows[0]), rows[1]).item() == pytest.approx(result.f, rel=1e-4)
    assert result.f < 0.8 * before
    assert torch.equal(module[0].weight, body)


def test_the_weights_that_did_best_on_validation_are_kept(rows):
    def wrong(outputs, targets):
        return np.mean(outputs.numpy().argmax(axis=1) != targets.numpy())

    module, (x, y) = convolutional().eval(), rows
    problem = TorchProblem(module, wrong, x.numpy().astype(float), y.numpy(), validation=(x, 1 - y))
    result = minimize(problem, "de", budget=400, seed=0)
    assert problem.gradient_cost is None
    assert not np.array_equal(result.x, result.chosen)
    assert wrong(module(x).detach(), 1 - y) == wrong(result.model(x).detach(), 1 - y) == result.validation


def test_a_checkpoint_resumes_after_the_write_back_but_not_on_other_data(rows, tmp_path):
    module, (x, y) = convolutional(), rows
    unbroken = minimize(TorchProblem(module, LOSS, x, y), "de", budget=200, seed=0)
    for budget in (130, 200):
        resumed = minimize(TorchProblem(module, LOSS, x, y), "de", budget=budget, seed=0, checkpoint=tmp_path / "run")
    assert np.array_equal(resumed.population.f, unbroken.population.f)
    with pytest.raises(MetanetError, match="other data"):
        minimize(TorchProblem(module, LOSS, x + 1, y), "de", budget=300, checkpoint=tmp_path / "run")


def test_mistakes_are_named(rows):
    x, y = rows
    with pytest.raises(MetanetError, match="40 rows of inputs and 39 of targets"):
        TorchProblem(Recurrent(), LOSS, x, y[1:])
    with pytest.raises(MetanetError, match="Unknown parameter 'haed'"):
        TorchProblem(Recurrent(), LOSS, x, y, parameters=["haed"])
    with pytest.raises(MetanetError, match="one number"):
        TorchProblem(Recurrent(), nn.CrossEntropyLoss(reduction="none"), x, y)
    with pytest.raises(MetanetError, match="must return one tensor"):
        TorchProblem(nn.LSTM(6, 2), LOSS, x, y)


def test_a_checkpoint_tells_losses_of_one_name_apart(rows, tmp_path):
    module = convolutional()

    def run(budget, **options):
        problem = TorchProblem(module, nn.CrossEntropyLoss(**options), *rows)
        return minimize(problem, "pso", budget=budget, checkpoint=tmp_path / "run")

    assert run(40).f >= run(60).f
    with pytest.raises(MetanetError, match="another problem"):
        run(80, label_smoothing=0.1)


@pytest.mark.parametrize("flat_outputs", [False, True])
@pytest.mark.parametrize(
    "loss", [nn.MSELoss(), lambda o, t: ((o - t) ** 2).mean(), lambda o, t: ((o.flatten() - t.flatten()) ** 2).mean()]
)
def test_targets_are_matched_to_outputs_row_by_row(loss, flat_outputs):
    x = torch.randn(50, 2, generator=torch.Generator().manual_seed(0))
    y, module = x @ torch.tensor([2.0, -1.0]), nn.Sequential(nn.Linear(2, 1), *[nn.Flatten(0)] * flat_outputs)
    problem = TorchProblem(module, loss, x, y[:, None] if flat_outputs else y)
    assert problem.evaluate([[2, -1, 0], [2, -1, 3]]) == pytest.approx([0, 9], abs=1e-5)
