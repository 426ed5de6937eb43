"""Runs many Azure Machine Learning jobs as one batch.

`run` and `results` drive the `amlherd` command, and `Client` talks to a running service. What a batch means, and
whether it is valid, is decided there. The manual is docs/reference/python.md in amlherd's repository.
"""

from ._client import Client
from ._command import results, run
from ._problem import BatchWarning, Problem
from ._result import Result

__all__ = ["BatchWarning", "Client", "Problem", "Result", "results", "run"]
