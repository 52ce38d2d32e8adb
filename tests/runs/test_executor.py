"""One worker, two workers and Dask give the same result."""

import os
import time
from pathlib import Path

import numpy as np
import pytest

from agentlab import InputError, audit, discover
from agentlab.runs.executor import run_jobs


def make_learner(marker):
    """A closure, so that it travels by value. Given a marker file, it dies once, mid-run."""

    def learn(env, seed):
        if marker:
            with Path(marker).open("a") as log:
                log.write(".")
            if Path(marker).stat().st_size > 60 and not Path(f"{marker}.died").exists():
                Path(f"{marker}.died").touch()
                os._exit(1)
        worth = np.random.default_rng(seed).random(2) / 9
        for action in [0, 1] * 2:
            env.reset()
            worth[action] += env.step(action)[1]
        return np.eye(2)[[worth.argmax()]]

    return learn


def evidence(found):
    return {key: value for key, value in found.report.items() if key != "settings"}


@pytest.mark.slow
def test_stable_baselines_trainings_are_the_same_in_worker_processes():
    one, two = (
        discover(
            "mouse",
            "learner.iterations=2",
            "budget.max_pairs=4",
            "budget.max_effort=1",
            "budget.blind_settings=1",
            learner="sb3_a2c",
            workers=n,
        )
        for n in (1, 2)
    )
    assert evidence(one) == evidence(two)
    assert one.trainings > 50


def local_cluster(**shape):
    return pytest.importorskip("distributed").LocalCluster(
        **shape,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=60,
    )


leaves_sockets = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@leaves_sockets
@pytest.mark.slow
def test_the_threads_of_a_dask_worker_do_not_disturb_each_other():
    def draw(seed):
        np.random.seed(seed)  # noqa: NPY002 (as users' learners do)
        time.sleep(0.02)
        return np.random.random()  # noqa: NPY002

    def train(env, seed, steps):
        env.reset()
        time.sleep(0.001)
        env.step(1)
        return lambda observation: int(steps > 0)

    def audited(**placement):
        budget = ["budget.min_steps=64", "budget.max_steps=256", "only=with_training"]
        world = {"env": "agentlab/IcyMouse-v0", "train": train, "episodes": 2}
        return audit(lambda observation: 1, *budget, **world, **placement).report["studies"]

    seeds = [(seed,) for seed in range(8)]
    with local_cluster(n_workers=1, threads_per_worker=2, processes=False) as cluster:
        address = cluster.scheduler_address
        assert list(run_jobs(draw, seeds, address)) == list(run_jobs(draw, seeds, 1))
        assert audited(cluster=address) == audited(workers=1)


@leaves_sockets
@pytest.mark.slow
def test_dask_gives_the_same_result_though_a_worker_dies(tmp_path):
    local = discover("mouse", learner=make_learner(None))
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        learner = make_learner(str(tmp_path / "calls"))
        remote = discover("mouse", learner=learner, cluster=cluster.scheduler_address)
    assert (tmp_path / "calls.died").exists()
    assert evidence(remote) == evidence(local)
    assert local.verdict == "agent"


def test_a_malformed_address_is_bad_input(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="no Dask scheduler"):
        discover("mouse", learner="random", cluster="nonsense://127.0.0.1", out="run")
    assert not (tmp_path / "run").exists()
