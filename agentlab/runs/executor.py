"""Run jobs here, across worker processes, or on a Dask cluster. The results are the same."""

import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from agentlab.errors import DeadWorkerError, InputError

type Workers = int | str
"""A number of local processes, or the address of a Dask scheduler."""

CONNECT_WAIT, WORKER_WAIT = 5, 3600  # seconds; workers may sit in a queue
DIED = (
    "a worker's process ended before its job did: the system under test exited or crashed, or "
    "memory ran out. What was finished is saved, and workers=1 may show the cause"
)

_TURN = threading.Lock()


def all_cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def run_jobs[Result](
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], workers: Workers
) -> Generator[Result]:
    """`function(*job)` for each job, in order, as soon as each is ready."""
    jobs = list(jobs)
    if workers == 1 or not jobs:
        yield from (function(*job) for job in jobs)
        return
    with _dispatched(function, jobs, workers) as results:
        for result in results:  # noqa: UP028 (`yield from` would close it outside the filter)
            yield result


@contextmanager
def starting_workers(workers: int, module: str) -> Iterator[None]:
    """Start local workers, and have them import `module`, while the caller does something else."""
    with _dispatched(_import, [(__name__,), *[(module,)] * workers], workers) as results:
        try:
            yield
        finally:
            next(results)  # loky prints a traceback if it is stopped before it has taken its jobs
        list(results)


def _import(module: str) -> None:
    import_module(module)


@contextmanager
def _dispatched[Result](
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], workers: Workers
) -> Iterator[Iterator[Result]]:
    import joblib

    # The pool takes a worker's late import of torch for a leak, and replaces it. No job is lost.
    warnings.filterwarnings("ignore", "A worker stopped while", module="joblib")
    with ExitStack() as stack:
        backend: dict[str, Any] = {"backend": "loky", "n_jobs": workers, "inner_max_num_threads": 1}
        death: type[Exception] = BrokenExecutor
        if isinstance(workers, str):
            client = stack.enter_context(connect(workers))
            death = import_module("distributed").KilledWorker
            backend = {"backend": "dask", "client": client, "wait_for_workers_timeout": WORKER_WAIT}
        with joblib.parallel_config(**backend):
            pool = joblib.Parallel(return_as="generator", batch_size=1, max_nbytes=None)
            # Bound in advance, so that Dask does not take an argument for a part of its graph.
            results = pool(joblib.delayed(partial(_in_turn, function, *job))() for job in jobs)
        try:
            yield results
        except death as error:
            raise DeadWorkerError(DIED) from error
        finally:
            with warnings.catch_warnings(action="ignore"):  # that the other jobs were cancelled
                results.close()


def _in_turn[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """The threads of one Dask worker take turns. Jobs would otherwise share what belongs to the
    process: the global generators that users' code seeds, its modules' state, and the hooks
    with which a training is watched."""
    with _TURN:
        return function(*arguments)


def connect(address: str) -> Any:
    """A client of the Dask scheduler at `address`, which reruns the jobs of a worker that dies."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`cluster` needs Dask: pip install '.[dask]' in the checkout") from None
    try:
        return Client(address, timeout=CONNECT_WAIT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
