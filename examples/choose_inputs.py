"""Which inputs does a network need? A front of validation error against their number."""

import numpy as np

import metanet

data = metanet.load_dataset("wine", seed=0)


def with_inputs(used, rows):
    return rows.x[:, used == 1], rows.y


def fit(used):
    train, validation = with_inputs(used, data.train), with_inputs(used, data.validation)
    subset = metanet.Dataset.from_arrays(*train, task="classification", validation=validation)
    return metanet.minimize(metanet.NeuralNetProblem(subset, hidden=3), "lbfgs", budget=150, seed=0)


def error_and_count(used):
    return fit(used).validation if used.any() else 100, used.sum()


problem = metanet.FunctionProblem(error_and_count, data.inputs, (0, 1), integers=range(data.inputs), objectives=2)
front = metanet.minimize(problem, "nsga2(size=16)", budget=240, seed=0).front
front.plot("inputs.png")

# The search has chosen by the validation rows, so their error is optimistic. The test rows had no say.
for used, (error, count) in zip(front.x[::-1], front.f[::-1], strict=True):
    if count:
        x, y = with_inputs(used, data.test)
        test = 100 * np.mean(fit(used).model.predict(x) != y)
        print(f"Inputs {np.flatnonzero(used)}: validation error {error:.1f}, test error {test:.1f}")
