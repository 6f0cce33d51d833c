"""Tunes a scikit-learn network's width, activation and first weights by cross-validation."""

from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score, train_test_split

import metanet
from metanet import Choice, Integer, MetaMLPClassifier, Real

x, x_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)


def estimator(hidden, start, activation):
    algorithm = metanet.get("lbfgs", init_range=start)
    return MetaMLPClassifier(algorithm, hidden=hidden, activation=activation, budget=200, random_state=0)


def accuracy(**settings):
    return cross_val_score(estimator(**settings), x, y, cv=3).mean()


space = {"hidden": Integer(1, 16), "start": Real(0.01, 5, log=True), "activation": Choice(["sigmoid", "tanh", "relu"])}
result = metanet.minimize(metanet.FunctionProblem(accuracy, space=space, maximize=True), budget=30, seed=0)

print(result.settings, f"cross-validated accuracy {result.f:.3f}")
print(f"Test accuracy: {estimator(**result.settings).fit(x, y).score(x_test, y_test):.3f}")
