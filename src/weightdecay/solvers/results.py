"""From the records of `model/observables.py` to the variables of a result."""

import numpy as np

from ..model.averages.fields import Fields
from ..model.observables import errors
from ..parallel import checkpoint
from ..settings.run import Result
from ..settings.scenario import Scenario

_RECORDS_BETWEEN_CHECKPOINTS = 2000


def current_task(scenario: Scenario, times: np.ndarray) -> np.ndarray:
    """Return the number of the task at each time. At the very moment of a switch it is still the old one."""
    return np.searchsorted(scenario.switch_at or (), times) % scenario.task_count


def with_task_errors(scenario: Scenario, each_task: np.ndarray, times: np.ndarray) -> Result:
    """Return ε_g on the current task, and on each if there are several. `each_task` is (tasks, ..., times)."""
    if scenario.task_count == 1:
        return {"eps_g": each_task[0]}
    tasks_last = np.moveaxis(each_task, 0, -1)
    return {"eps_g": tasks_last[..., range(len(times)), current_task(scenario, times)], "eps_task": tasks_last}


def overlaps_in(K: int, records: np.ndarray) -> Result:
    """Return Q, R and v as views of the records."""
    P = records.shape[-2] - 1
    return {"Q": records[..., :K, :K], "R": records[..., :K, K:P], "v": records[..., P, :K]}


def read_records(scenario: Scenario, fields: Fields, records: np.ndarray, times: np.ndarray) -> Result:
    """Return the errors, Q, R and v from records of shape (..., times, P + 1, width)."""
    M, in_a_row = scenario.teachers, records.reshape(-1, *records.shape[-2:])
    each_task = np.empty((scenario.task_count, len(in_a_row)))
    for first in range(0, len(in_a_row), _RECORDS_BETWEEN_CHECKPOINTS):
        checkpoint()
        part = slice(first, first + _RECORDS_BETWEEN_CHECKPOINTS)
        for task, out in enumerate(each_task):
            errors(fields, in_a_row[part], task * M, (task + 1) * M, out[part])
    each_task = each_task.reshape(len(each_task), *records.shape[:-2])
    return with_task_errors(scenario, each_task, times) | overlaps_in(scenario.K, records)
