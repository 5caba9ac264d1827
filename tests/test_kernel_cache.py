"""Compiled kernels on disks that are damaged, read-only or without locks."""

import errno
import fcntl
import os
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from weightdecay.compiled import cache
from weightdecay.compiled.jit import kernel
from weightdecay.parallel import serial_blas
from weightdecay.provenance.imports import PACKAGE


def double(x):
    return 2 * x


def compilations():
    """Of a kernel that is called as a new process would call it."""
    fresh = kernel(double)
    assert fresh(1.5) == 3
    return len(fresh.stats.cache_misses)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "kernels")
    return cache.FOLDER


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-9] + bytes(9)])
def test_a_damaged_kernel_is_compiled_again_once(folder, damage):
    assert [compilations(), compilations()] == [1, 0]
    (file,) = folder.glob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, 524])
def test_a_file_system_without_locks(folder, monkeypatch, number):
    def flock(*arguments):
        raise OSError(number, os.strerror(number))

    compilations()
    (file,) = folder.glob("*.nbc")
    file.replace(file.with_suffix(".lock"))
    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(cache, "_LOCK_SECONDS", -1)  # to wait would be to hang
    assert [compilations(), compilations()] == [1, 0]


def test_a_folder_that_cannot_be_written(folder, monkeypatch):
    folder.write_text("a file, which not even root can write below")
    monkeypatch.setattr(cache, "FOLDER", folder / "below")
    assert [compilations(), compilations()] == [1, 1]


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
