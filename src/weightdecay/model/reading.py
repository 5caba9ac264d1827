"""From records to the variables of a result."""

import numpy as np

from ..parallel import checkpoint
from ..spec.run import Result
from ..spec.scenario import Scenario
from .fields import Fields
from .records import errors

_SLICE = 2000  # records between checks for Ctrl-C


def current_task(scenario: Scenario, times: np.ndarray) -> np.ndarray:
    """At the moment of a switch, it is still the old one."""
    return np.searchsorted(scenario.switch_at or (), times) % scenario.task_count


def with_task_errors(scenario: Scenario, each_task: np.ndarray, times: np.ndarray) -> Result:
    """each_task: (tasks, ..., times)."""
    if scenario.task_count == 1:
        return {"eps_g": each_task[0]}
    tasks_last = np.moveaxis(each_task, 0, -1)
    return {"eps_g": tasks_last[..., range(len(times)), current_task(scenario, times)], "eps_task": tasks_last}


def overlaps_in(K: int, records: np.ndarray) -> Result:
    P = records.shape[-2] - 1
    return {"Q": records[..., :K, :K], "R": records[..., :K, K:P], "v": -records[..., P, :K]}


def read_records(scenario: Scenario, fields: Fields, records: np.ndarray, times: np.ndarray) -> Result:
    """ε_g, Q, R and v, and with several tasks the error on each. records: (..., times, P + 1, width)."""
    M, in_line = scenario.teachers, records.reshape(-1, *records.shape[-2:])
    each_task = np.empty((scenario.task_count, len(in_line)))
    for first in range(0, len(in_line), _SLICE):
        checkpoint()
        for task, out in enumerate(each_task):
            errors(fields, in_line[first : first + _SLICE], task * M, (task + 1) * M, out[first : first + _SLICE])
    each_task = each_task.reshape(len(each_task), *records.shape[:-2])
    return with_task_errors(scenario, each_task, times) | overlaps_in(scenario.K, records)
