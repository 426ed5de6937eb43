"""Logs as a training script would, through MLflow's own client."""

import sys

import mlflow

x = float(sys.argv[1])
with mlflow.start_run():
    mlflow.log_params({"x": x, "optimizer": "sgd"})
    mlflow.set_tag("stage", "search")
    for step in range(5):
        mlflow.log_metric("val/loss", float("nan") if x < 0 else x + 1 / (step + 1), step=step)
    mlflow.log_metrics({"accuracy": 0.0, "gpu use": 80})
    mlflow.log_metrics({"gpu use": 90}, step=1, synchronous=False).wait()
    mlflow.log_text("notes", "notes.txt")
    with mlflow.start_run(nested=True):
        mlflow.log_metric("val/loss", -1)
