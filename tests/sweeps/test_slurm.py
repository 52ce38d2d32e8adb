"""Every way in which a Slurm job can end gives the right result, or one message."""

from pathlib import Path

import pytest
from slurm import Slurm

import agentlab
from agentlab.sweeps.jobs import place
from agentlab.sweeps.launch import launch
from agentlab.sweeps.plan import plan_sweep

pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")  # submitit's own pipes

SLURM = "hydra/launcher=submitit_slurm"
FINISH = 'sleep 0.2; rm "$SLURM/state.$name"; touch "$logs/${name}_0_result.pkl"'
LEARNER = """
import os, signal
import numpy as np

def learn(env, seed):
    with open("calls", "a") as log:
        log.write(".")
    try:
        if str(os.path.getsize("calls")) in os.environ.get("SIGNAL_AT", "").split():
            os.kill(os.getpid(), signal.SIGUSR2)
        worth = np.random.default_rng(seed).random(2) / 9
        for action in [0, 1] * 2:
            env.reset()
            worth[action] += env.step(action)[1]
    except (Exception, SystemExit):  # as careless code does
        return [[0.5, 0.5]]
    return np.eye(2)[[worth.argmax()]]
"""


@pytest.fixture
def slurm(monkeypatch):
    from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

    monkeypatch.setattr(SlurmJob, "watcher", SlurmInfoWatcher(delay_s=0))
    for name in ("POLL", "FIRST_ASKED"):
        monkeypatch.setattr(f"agentlab.sweeps.queue.{name}", 0.05)
    return Slurm("slurm", monkeypatch)


def launched(*overrides, on_done=lambda: None):
    """The jobs' rows, without the summary, which takes longer to draw than they take."""
    plan, folder = plan_sweep([*overrides, SLURM], [], [], None), Path("my sweep").absolute()
    jobs = place(plan.jobs, folder)
    launch(plan, [placed for placed in jobs if not placed.done], folder, on_done)
    return jobs


@pytest.mark.slow
def test_a_preempted_job_is_requeued_and_resumes_to_the_same_result(slurm, monkeypatch):
    Path("preempted.py").write_text(LEARNER)
    whole = agentlab.discover("mouse", learner="preempted:learn")
    calls = Path("calls").stat().st_size
    Path("calls").unlink()
    monkeypatch.setenv("SIGNAL_AT", str(calls * 3 // 4))
    (job,) = launched("env=mouse", "learner=preempted:learn")
    assert slurm.calls == ["requeue 1"]
    assert job.report()["comparisons"] == whole.report["comparisons"]
    assert calls < Path("calls").stat().st_size < 1.5 * calls


def test_a_job_may_time_out_as_often_as_it_is_allowed_to(slurm, monkeypatch):
    Path("timed.py").write_text(LEARNER)
    monkeypatch.setenv("SIGNAL_AT", "20 40")
    limits = ["hydra.launcher.timeout_min=5", "hydra.launcher.max_num_timeout=1"]
    (job,) = launched("env=mouse", "learner=timed:learn", *limits)
    assert slurm.calls == ["requeue 1"]
    assert job.row()["error"].startswith("it ran out of time: repeat the command")
    assert (job.folder / "journal.sqlite").exists()


def test_a_refusal_is_one_message(slurm, command):
    line = ["env=mouse", "seed=range(5)", SLURM, "hydra.launcher.partition=nowhere", "--out", "s"]
    status, _, err = command("sweep", *line)
    assert (status, err.splitlines()[0]) == (2, "Run folder: s")
    assert err.splitlines()[1:] == [
        "agentlab: Slurm refused the job: sbatch: error: Batch job submission failed: Invalid "
        "partition name specified"
    ]
    assert not list(Path("s").rglob("*.pkl"))


@pytest.mark.parametrize(
    ("limits", "workers", "first"),
    [
        ({}, 256, [(7, 7)]),
        ({"MAX_ARRAY": "3"}, 256, [(3, 3), (3, 3), (1, 1)]),
        ({"MAX_ARRAY": "3"}, 3, [(3, 2), (3, 1)]),
        ({"MAX_QUEUED": "2"}, 256, [(1, 1)] * 7),
    ],
)
@pytest.mark.slow
def test_every_job_is_submitted_once_within_the_clusters_limits(
    slurm, monkeypatch, limits, workers, first
):
    for name, value in {"FATE": FINISH, **limits}.items():
        monkeypatch.setenv(name, value)
    launched("env=mouse", "seed=range(7)", f"hydra.launcher.array_parallelism={workers}")
    assert slurm.arrays[: len(first)] == first
    assert sum(size for size, _ in slurm.arrays) == 7


@pytest.mark.parametrize(
    ("state", "busy", "error"),
    [
        ("OUT_OF_MEMORY", "", "ended before the job did (Slurm: OUT_OF_MEMORY)"),
        ("OUT_OF_MEMORY", "1", "ended before the job did (Slurm: OUT_OF_MEMORY)"),
        ("TIMEOUT", "", "ran out of time"),
        ("", "", "(Slurm: no longer in the queue)"),
    ],
)
def test_a_job_that_slurm_ends_is_a_row_that_says_why(slurm, monkeypatch, state, busy, error):
    monkeypatch.setenv("FATE", f'echo {state} > "$SLURM/state.$name"')
    monkeypatch.setenv("BUSY", busy)
    assert error in launched("env=mouse")[0].row()["error"]


def test_a_suspended_job_is_waited_for_and_one_cancelled_by_preemption_is_sent_again(
    slurm, monkeypatch
):
    first = 'for s in SUSPENDED PREEMPTED; do echo $s > "$SLURM/state.1"; sleep 1; done'
    monkeypatch.setenv("FATE", f"if [ $id = 1 ]; then {first}; else {FINISH}; fi")
    launched("env=mouse")
    assert (slurm.arrays, slurm.calls) == ([(1, 1), (1, 1)], [])


def test_an_interruption_cancels_what_is_queued(slurm, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setenv("FATE", f"if [ $task = 0 ]; then {FINISH}; fi")
    with pytest.raises(KeyboardInterrupt):
        launched("env=mouse", "seed=range(3)", on_done=interrupt)
    assert slurm.calls == ["scancel 1"]


def test_copies_of_one_job_are_refused(slurm):
    with pytest.raises(agentlab.InputError, match="tasks_per_node must be 1"):
        launched("env=mouse", "hydra.launcher.tasks_per_node=2")
