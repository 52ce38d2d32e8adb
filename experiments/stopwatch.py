"""Time other processes: a command of this release or another, and rejax."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError, check_output

import numpy as np

from agentlab.protocol import Floats

SAMPLE_SECONDS = 0.1


def releases(quick: bool) -> dict[str, str]:
    """The folder that each is installed in, or nothing for this one."""
    baseline = None if quick else os.environ.get("AGENTLAB_BASELINE")
    return {"this": ""} | ({"baseline": str(Path(baseline).resolve())} if baseline else {})


def time_command(
    arguments: Sequence[str], folder: Path, cores: int | None = None, release: str = ""
) -> tuple[float, float]:
    """Seconds, and the most megabytes resident at once. Shared libraries count once a process."""
    import psutil

    line = [sys.executable, "-m", "agentlab", *arguments]
    limit = {"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {}
    limit |= {"PYTHONPATH": release} if release else {}
    peak, started = 0, time.perf_counter()
    with psutil.Popen(
        line, cwd=folder, env=os.environ | limit, stdout=DEVNULL, stderr=DEVNULL
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(min(SAMPLE_SECONDS, 0.005 + (time.perf_counter() - started) / 50))
        seconds = time.perf_counter() - started
    if process.returncode:
        raise CalledProcessError(process.returncode, line)
    return seconds, peak / 1e6


def rejax_python() -> str | None:
    return os.environ.get("AGENTLAB_REJAX_PYTHON")


def time_rejax(python: str, job: Mapping[str, object]) -> tuple[float, Floats]:
    """CPU seconds for all the runs of `job`, once compiled, and the trained rules."""

    def one_core() -> None:  # else XLA's idle threads would be charged to rejax
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    line = [python, "-P", str(Path(__file__).with_name("rejax_peer.py"))]
    answer = json.loads(check_output(line, input=json.dumps(job), text=True, preexec_fn=one_core))
    return answer["seconds"], np.array(answer["rules"])
