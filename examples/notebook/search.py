# A scikit-learn search, from a DataFrame to a ranked DataFrame. Run it from this folder, with `python search.py` or
# cell by cell in VS Code or JupyterLab. docs/reference/python.md says what to install.

# %% The candidates. Only the rbf kernel has a gamma.
import amlherd
import pandas as pd
from sklearn.model_selection import ParameterGrid

grids = [{"kernel": ["linear"], "C": [0.1, 10]}, {"kernel": ["rbf"], "C": [0.1, 10], "gamma": [0.001, 0.01]}]
candidates = pd.DataFrame(ParameterGrid(grids))

# %% One job for each row. For Azure ML, leave out `local`, and name your own environment and compute.
batch = {
    "name": "digits",
    "job": {
        "code": "./src",
        "command": "python train.py",
        "environment": "azureml:sklearn@latest",
        "compute": "azureml:cpu-cluster",
    },
    "metric": {"name": "accuracy", "goal": "maximize", "regex": r"accuracy=(\S+)"},
}
result = amlherd.run(batch, rows=candidates, local=True)

# %% Best first.
ranked = result.to_pandas()
print(ranked[["accuracy", "kernel", "C", "gamma"]])
