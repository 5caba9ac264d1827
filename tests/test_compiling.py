"""Kernels, hooks, fixed sizes and checked bounds, on examples that are small enough to check by eye."""

import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from weightdecay.compiled import jit
from weightdecay.compiled.hooks import address, call, reference
from weightdecay.compiled.jit import kernel
from weightdecay.compiled.sizes import Sizes, with_fixed_sizes


class Table(NamedTuple):
    rows: int
    values: np.ndarray
    compiled_for: Sizes | None = None


@kernel
def sum_rows(table, out):
    for row in range(table.rows):
        out[0] += table.values[row].sum()


@kernel
def through_address(hook, table, out):
    call(hook, reference(table), out)


@kernel
def by_name(table, out, times=1):
    for _ in range(times):
        sum_rows(reference(table), out)


def summed(table):
    out = np.zeros(1)
    through_address(address(sum_rows, table, out), table, out)
    return out[0]


def test_a_kernel_can_be_called_from_python_by_name_and_by_address():
    table, out = Table(2, np.arange(12.0).reshape(4, 3)), np.zeros(1)
    owners = sys.getrefcount(table.values)
    sum_rows(table, out)
    by_name(table, out)
    by_name(table, times=3, out=out)
    assert (out[0], summed(table)) == (5 * 15, 15)
    owners_afterwards = sys.getrefcount(table.values)
    assert owners_afterwards == owners


def test_each_set_of_fixed_sizes_has_its_own_kernel_in_which_they_are_constants():
    values = np.arange(12.0)
    tables = [with_fixed_sizes(Table(rows, values.reshape(-1, n)), ["rows"]) for rows, n in [(2, 3), (3, 3), (2, 4)]]
    assert [summed(table) for table in tables] == [15, 36, 28]
    # The kernel no longer reads the sizes, so it cannot notice that they have changed.
    assert summed(tables[0]._replace(rows=1, values=values.reshape(2, 6))) == 15


ACCESSES = """
import numpy as np
from weightdecay.compiled.hooks import address, call
from weightdecay.compiled.jit import kernel
from weightdecay.compiled.lanes import add_to, gather, load, splat, store

@kernel
def access(way, array, row, column, columns, out):
    if way == 0:
        out[0] = array[row, column]
    elif way == 1:
        store(out, 0, load(array, (row, column)))
    elif way == 2:
        store(array, (row, column), 1.0)
    elif way == 3:
        add_to(array, (row, column), splat(1.0))
    elif way == 4:
        store(out, 0, load(array, (None, column)))
    elif way == 5:
        store(out, 0, load(array, row))
    else:
        store(out, 0, gather(array, row, load(columns, 0)))

@kernel
def through_hook(hook, way, array, row, column, columns, out):
    call(hook, way, array, row, column, columns, out)

for way, width, row, column in CASES:
    # The array lies inside a larger one, so that an access beyond it does no harm.
    array, columns = np.zeros((9, width))[3:6], np.array([0] * 7 + [column]).astype(np.uint64)
    arguments = way, array, row, column, columns, np.zeros(8)
    for run in (lambda: access(*arguments), lambda: through_hook(address(access, *arguments), *arguments)):
        try:
            run()
            print("ran")
        except (IndexError, RuntimeError) as error:
            print("caught" if "out of bounds" in str(error) or "axis" in str(error) else error)
"""
INDEX, LOAD, STORE, ADD_TO, FLAT, OMITTED_AXIS, GATHER = range(7)
# Each case is a way of access, the width of an array with three rows, a row and a column.
INSIDE = [
    (INDEX, 16, 2, 15),
    *((way, 16, 2, 8) for way in (LOAD, STORE, ADD_TO)),
    (FLAT, 16, 0, 40),
    (OMITTED_AXIS, 8, 2, 0),
    (GATHER, 16, 2, 15),
    (GATHER, 16, 0, 47),
]
OUTSIDE = [
    *((INDEX, 16, *index) for index in [(3, 0), (0, 16)]),
    *((way, 16, *index) for way in (LOAD, STORE, ADD_TO) for index in [(3, 0), (-1, 0), (0, 9), (1, -1)]),
    *((FLAT, 16, 0, entry) for entry in (41, -1)),
    *((OMITTED_AXIS, width, row, 0) for width, row in [(8, 3), (16, 0), (4, 0)]),
    *((GATHER, 16, *index) for index in [(3, 0), (2, 16), (0, 48), (1, -1)]),
]


@pytest.mark.parametrize("stock", ["0", "1"], ids=["tuned", "stock"])
def test_checked_bounds_catch_every_access_outside_an_array_even_in_a_hook(tmp_path, stock):
    if stock == "0" and numba.version_info.short not in jit.TESTED_RELEASES:
        pytest.skip("this release of numba takes the stock compiler")
    (tmp_path / "accesses.py").write_text(f"CASES = {INSIDE + OUTSIDE}\n{ACCESSES}")

    def outcomes(checked):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "NUMBA_CACHE_DIR": str(tmp_path),
            "NUMBA_BOUNDSCHECK": checked,
            "WEIGHTDECAY_STOCK_NUMBA": stock,
        }
        return subprocess.check_output([sys.executable, tmp_path / "accesses.py"], env=environment, text=True).split()

    # The unchecked run comes first, so that the checked one would fail if it took those kernels from the cache.
    assert outcomes("0") == ["ran"] * 2 * len(INSIDE + OUTSIDE)
    assert outcomes("1") == ["ran"] * 2 * len(INSIDE) + ["caught"] * 2 * len(OUTSIDE)
