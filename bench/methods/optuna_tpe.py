"""Runs Optuna's TPE on the schedule of run.mjs, and prints the points that it tried."""
import json
import sys
from math import cos, exp, pi

import optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)
task = json.load(sys.stdin)


def value(point):
    if task["name"] == "Branin":
        x, y = point
        return (y - 5.1 * x**2 / (4 * pi**2) + 5 * x / pi - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x) + 10
    terms = zip(*(task["constants"][name] for name in ("alpha", "a", "p")))
    return -sum(alpha * exp(-sum(w * (x - c) ** 2 for w, x, c in zip(a, point, p))) for alpha, a, p in terms)


def run(seed):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, **task["options"]))
    points = []
    for number in range(task["trials"]):
        ended = number - task["at_once"]
        if ended >= 0:
            study.tell(ended, value(points[ended]))
        trial = study.ask()
        points.append([trial.suggest_float(f"x{at}", *ends) for at, ends in enumerate(task["bounds"])])
    return points


print(json.dumps([run(seed) for seed in task["seeds"]]))
