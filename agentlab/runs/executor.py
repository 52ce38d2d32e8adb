"""Run jobs here, or across worker processes. The results are the same either way."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeAlias, TypeVar

Result = TypeVar("Result")
Workers: TypeAlias = int | str
"""A number of local processes, or the address of a Dask scheduler."""


def all_cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def run_jobs(
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], workers: Workers
) -> Generator[Result]:
    """`function(*job)` for each job, in order, as soon as each is ready."""
    if workers == 1:
        yield from (function(*job) for job in jobs)
        return
    import joblib

    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(workers, return_as="generator", batch_size=1)
        results = pool(joblib.delayed(function)(*job) for job in jobs)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it outside the filter)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # after Ctrl-C, that jobs were cancelled
            results.close()
