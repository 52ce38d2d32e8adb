"""Wall time and peak memory of a command, with the processes that it starts."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError

SAMPLE_SECONDS = 0.1


def time_command(
    arguments: Sequence[str], folder: Path, cores: int | None = None
) -> tuple[float, float]:
    """Seconds, and the most megabytes resident at once. Shared libraries count once a process."""
    import psutil

    line = [sys.executable, "-m", "agentlab", *arguments]
    limit = {"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {}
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
