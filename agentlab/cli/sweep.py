"""`agentlab sweep`."""

from argparse import ArgumentParser
from typing import Any

import agentlab

EXAMPLES = """examples:
  agentlab sweep env=mouse,qa_oracle learner=ppo,q_learning seed=0,1,2
  agentlab sweep env=mouse env.iciness=0.1,0.3,0.5,0.7,0.9 seed=0,1
  agentlab sweep --world a.yaml --world b.yaml budget.max_pairs=100,1000
  agentlab sweep job=audit --policy a.zip --policy b.zip env=CartPole-v1
  agentlab sweep --config-dir conf +experiment=mine hydra/launcher=submitit_slurm

Run the same command again to do only the jobs that are missing."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="OVERRIDE", help="key=value, or key=a,b,c"
    )
    parser.add_argument(
        "--world", action="append", dest="worlds", metavar="FILE", help="a world file (repeatable)"
    )
    parser.add_argument(
        "--policy", action="append", dest="policies", metavar="FILE", help="a policy (repeatable)"
    )
    parser.add_argument("--config-dir", metavar="DIR", help="your env/, learner/ and experiment/")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="jobs at once (default: all cores)"
    )
    parser.add_argument(
        "--out", metavar="DIR", help="the sweep's folder (default: one under runs/)"
    )


def run(overrides: list[str], workers: int | None = None, **options: Any) -> None:
    if workers is not None:
        overrides = [*overrides, f"workers={workers}"]
    table = agentlab.sweep(*overrides, progress=True, **options)
    failed = (table["status"] != "ok").sum()
    jobs = "1 job" if len(table) == 1 else f"{len(table)} jobs"
    print(table.attrs["text"])
    print(
        f"{jobs}, {table.attrs['ran']} run now, {failed} failed. "
        f"Table: {table.attrs['folder'] / 'summary.csv'}\n"
        f"Plots and links to the jobs: {table.attrs['folder'] / 'report.html'}"
    )
