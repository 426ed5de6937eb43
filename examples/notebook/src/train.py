"""Scores one support vector machine on the digits that come with scikit-learn."""

import os

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

gamma = os.environ["PARAM_GAMMA"]
model = SVC(kernel=os.environ["PARAM_KERNEL"], C=float(os.environ["PARAM_C"]), gamma=float(gamma) if gamma else "scale")
print(f"accuracy={cross_val_score(model, *load_digits(return_X_y=True), cv=3).mean():.4f}")
