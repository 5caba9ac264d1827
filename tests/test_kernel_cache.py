"""Kernels on disk, with either compiler: after edits, among concurrent jobs, and on disks that fail."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
import threading
from importlib import import_module

import numba
import pytest
from numba.core import event
from threadpoolctl import threadpool_info, threadpool_limits

from weightdecay.compiled import cache, jit
from weightdecay.parallel import serial_blas
from weightdecay.provenance.imports import PACKAGE


@pytest.fixture(params=["tuned", "stock"])
def compiler(request):
    if request.param == "tuned" and numba.version_info.short not in jit.TESTED_RELEASES:
        pytest.skip("this release of numba takes the stock compiler")
    return request.param


def double(x):
    return 2 * x


def compiles(compiler):
    """Call a kernel as a new process would, and return whether it had to be compiled."""
    with event.install_recorder("numba:compile") as recorder:
        assert import_module(f"weightdecay.compiled.{compiler}").Kernel(double)(1.5) == 3
    return bool(recorder.buffer)


def keep_kernels_in(folder, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", folder)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")  # and nowhere else


@pytest.fixture
def folder(tmp_path, monkeypatch):
    numba.config.reload_config()  # Otherwise the first compilation might, and would undo the settings below.
    keep_kernels_in(tmp_path / "kernels", monkeypatch)
    return tmp_path / "kernels"


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-9] + bytes(9)])
def test_a_damaged_kernel_is_compiled_again_and_then_kept(compiler, folder, damage):
    assert [compiles(compiler), compiles(compiler)] == [True, False]
    files = list(folder.rglob("*.nb[ci]"))
    assert files
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
        assert [compiles(compiler), compiles(compiler)] == [True, False]


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, 524])
def test_a_file_system_without_locks(compiler, folder, monkeypatch, number):
    def flock(*arguments):
        raise OSError(number, os.strerror(number))

    compiles(compiler)
    (file,) = folder.rglob("*.nbc")
    file.replace(file.with_suffix(".lock"))
    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(cache, "_LOCK_SECONDS", -1)  # to wait would be to hang
    assert [compiles(compiler), compiles(compiler)] == [True, False]


def test_a_folder_that_cannot_be_written(compiler, folder, monkeypatch):
    folder.write_text("a file, which not even root can write below")
    keep_kernels_in(folder / "below", monkeypatch)
    assert [compiles(compiler), compiles(compiler)] == [True, True]


CALLEE = """
from .jit import inline

@inline
def scaled(x):
    return 2 * x
"""
CALLER = """
from .callee import scaled
from .jit import kernel, kernel_for

def adding(number):
    def add(x, out):
        out[0] = scaled(x) + number
    return kernel_for(str(number))(add)
"""
JOB = """
import sys
import numpy as np
from numba.core import event
from weightdecay.compiled import caller, jit

out = np.zeros(1, sys.argv[1])
with event.install_recorder("numba:compile") as recorder:
    caller.adding(int(sys.argv[2]))(10, out)
print(jit.compiler.__name__.rpartition(".")[2], int(out[0]), bool(recorder.buffer))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a kernel that calls a function in another file."""
    copy = shutil.copytree(PACKAGE, tmp_path / "weightdecay", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "compiled/callee.py").write_text(CALLEE)
    (copy / "compiled/caller.py").write_text(CALLER)
    return copy


def run_jobs(package, compiler, *jobs):
    """Run a process for each (dtype, number) at once. Return their results, and how many of them compiled."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(package.parent / "kernels"),
        "WEIGHTDECAY_STOCK_NUMBA": str(int(compiler == "stock")),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    commands = [[sys.executable, "-c", JOB, dtype, str(number)] for dtype, number in jobs]
    started = [subprocess.Popen(c, cwd=package.parent, env=environment, stdout=subprocess.PIPE) for c in commands]
    compilers, results, compiled = zip(*(job.communicate()[0].decode().split() for job in started), strict=True)
    assert set(compilers) == {compiler}
    return list(map(int, results)), compiled.count("True")


def test_an_edit_to_a_callee_in_another_file_is_noticed(package, compiler):
    assert run_jobs(package, compiler, ("f8", 1)) == ([21], 1)
    (package / "compiled/callee.py").write_text(CALLEE.replace("2 * x", "3 * x"))
    assert run_jobs(package, compiler, ("f8", 1)) == ([31], 1)


def test_concurrent_jobs_compile_each_version_once_and_mix_none_up(package, compiler):
    jobs = ("f8", 1), ("f8", 1), ("i4", 1), ("f8", 5)
    assert run_jobs(package, compiler, *jobs) == ([21, 21, 21, 25], 3)
    assert run_jobs(package, compiler, *jobs[1:]) == ([21, 21, 25], 0)
    # Jobs without locks can corrupt one of numba's indexes only if it lists more than one version.
    indexes, versions = (list(package.parent.rglob(pattern)) for pattern in ("*.nbi", "*.nbc"))
    assert (len(indexes), len(versions)) == (3 if compiler == "stock" else 0, 3)


def test_an_untested_release_of_numba_gets_the_stock_compiler():
    script = """
import sys, numba
numba.version_info = numba.version_info._replace(short=(0, 999))
from weightdecay.compiled import hooks, jit, sampling
print(jit.compiler.__name__, "weightdecay.compiled.tuned" in sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "WEIGHTDECAY_STOCK_NUMBA": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["weightdecay.compiled.stock", "False"]


def test_the_folder_depends_on_every_file_with_compiled_code():
    decorated = {
        path
        for path in PACKAGE.rglob("*.py")
        if any(f"\n@{name}" in path.read_text("utf-8") for name in ("kernel", "inline", "subroutine", "overload"))
    }
    assert len(decorated) > 5
    assert decorated <= set(cache.compiled_files())


def test_calls_that_overlap_give_blas_its_threads_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    entered, first_left = threading.Event(), threading.Event()

    def second():
        with serial_blas():
            entered.set()
            first_left.wait()

    with threadpool_limits(2):
        thread = threading.Thread(target=second)
        with serial_blas():
            thread.start()
            entered.wait()
        meanwhile = counts()
        first_left.set()
        thread.join()
        assert (meanwhile, counts()) == ({1}, {2})
