"""Slurm's commands as shell scripts that keep their state in a folder, and run jobs right here."""

import os
from pathlib import Path

SCRIPTS = {
    "sbatch": r"""
        refuse() { echo "sbatch: error: Batch job submission failed: $1" >&2; exit 1; }
        grep -q -- --partition=nowhere "$1" && refuse "Invalid partition name specified"
        array=$(sed -n 's/^#SBATCH --array=0-//p' "$1"); last=${array%\%*}; size=$((${last:-0} + 1))
        ((size > ${MAX_ARRAY:-1001})) && refuse "Invalid job array specification"
        queued=$(cat "$SLURM"/state.* 2>/dev/null | grep -c RUNNING)
        ((queued + size > ${MAX_QUEUED:-99999})) && refuse "Job violates accounting/QOS policy"
        echo "$size ${array#*%}" >> "$SLURM/arrays"; id=$(wc -l < "$SLURM/arrays")
        logs=$(dirname "$1"); cp "$1" "$SLURM/script.$id"
        for ((task = 0; task < size; task++)); do
            echo RUNNING > "$SLURM/state.$id${array:+_$task}"
        done
        for ((task = 0; task < size; task++)); do
            name=$id${array:+_$task}
            if [ -n "$FATE" ]; then eval "$FATE"; continue; fi
            [ -n "$array" ] && export SLURM_ARRAY_JOB_ID=$id SLURM_ARRAY_TASK_ID=$task
            export SLURM_JOB_ID=$id SLURM_PROCID=0 SLURM_NTASKS=1
            until bash "$SLURM/script.$id"; ! rm "$SLURM/requeued"; do :; done
            rm "$SLURM/state.$name"
        done >> "$SLURM/log" 2>&1 < /dev/null &
        echo "Submitted batch job $id"
    """,
    "srun": 'while [[ $1 == --* ]]; do [ "$1" = --unbuffered ] || shift; shift; done; exec "$@"',
    "scontrol": 'echo "$@" >> "$SLURM/calls"; touch "$SLURM/requeued"',
    "scancel": 'echo scancel "$@" >> "$SLURM/calls"',
    "squeue": """
        [ -n "$BUSY" ] && exit 1
        cd "$SLURM"; grep -s -H . state.* | sed 's/^state.//; s/:/ /'
    """,
    "sacct": """
        echo 'JobID|State|NodeList'
        cd "$SLURM"; grep -s -H . state.* | sed 's/^state.//; s/:/|/; s/$/|node/'
    """,
}


class Slurm:
    """`FATE`, in the environment, is shell code to run in place of each job. `MAX_ARRAY` and
    `MAX_QUEUED` are the cluster's limits, and with `BUSY` its controller does not answer."""

    def __init__(self, folder, monkeypatch):
        self.folder = Path(folder).absolute()
        self.folder.mkdir()
        for name, script in SCRIPTS.items():
            (self.folder / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
            (self.folder / name).chmod(0o755)
        monkeypatch.setenv("SLURM", str(self.folder))
        monkeypatch.setenv("PATH", str(self.folder), prepend=os.pathsep)

    def _lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def arrays(self):
        """The size of each that was accepted, and how many of its jobs may run together."""
        rows = [[*map(int, line.split()), 1] for line in self._lines("arrays")]
        return [tuple(row[:2]) for row in rows]

    @property
    def calls(self):
        return self._lines("calls")
