"""Keep a training's result independent of the process around it, and the process unchanged."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_GLOBAL_GENERATORS = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """The same seed gives different weights under a different number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def own_generators() -> Iterator[None]:
    """Stable-Baselines3 reseeds the global generators, which belong to the caller, and which two
    threads of one Dask worker must not share."""
    with _GLOBAL_GENERATORS, torch.random.fork_rng(devices=[]):
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Policies and environments may draw from the global generators."""
    with one_thread(), own_generators():
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        yield
