"""What we need of Snakemake's internals."""

import threading
from types import SimpleNamespace

from snakemake.scheduling.job_scheduler import JobScheduler

from weightdecay.jobs.adapt import cancel_timers


def test_only_the_schedulers_timers_are_cancelled():
    before, workflow, users = (
        set(threading.enumerate()),
        SimpleNamespace(scheduler=object()),
        threading.Timer(60, print),
    )
    JobScheduler._schedule_reevalutation(workflow.scheduler, 60)
    [schedulers] = set(threading.enumerate()) - before
    users.start()
    try:
        cancel_timers(workflow)
        assert schedulers.finished.is_set()
        assert not users.finished.is_set()
    finally:
        schedulers.cancel()
        users.cancel()
