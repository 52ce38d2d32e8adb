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
MOST_SHOWN, MOST_READINGS = 40, 4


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
    estimates = table.filter(regex=r"^(P\(|mean_return|interval_width)").columns
    shown = table.drop(columns=["error", "run_dir", "job_dir", *estimates])
    for name in table.attrs["telling"]:
        shown[name] = table[name].map("{:.2f}".format, na_action="ignore")
    shown = shown.dropna(axis=1, how="all")
    if "env" in shown and "world" in shown and "policy" not in shown:
        shown = shown.drop(columns="env")
    print(shown.astype(object).fillna("").to_string(index=False, max_rows=MOST_SHOWN))
    failed = table[table["status"] != "ok"]
    for error, count in failed["error"].value_counts().head(5).items():
        print(f"{count} failed: {error}")
    for reading in table.attrs["readings"][:MOST_READINGS]:
        print(reading)
    if earlier := table.attrs["earlier"]:
        print(f"The folder's last table lists other jobs, so it is kept as {earlier}")
    jobs = "1 job" if len(table) == 1 else f"{len(table)} jobs"
    print(
        f"{jobs}, {table.attrs['ran']} run now, {len(failed)} failed. "
        f"Table: {table.attrs['folder'] / 'summary.csv'}\n"
        f"Plots and links to the jobs: {table.attrs['folder'] / 'report.html'}"
    )
