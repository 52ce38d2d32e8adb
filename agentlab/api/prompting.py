"""What a job needs around it when its learner is a language model."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentlab.api.running import Running
from agentlab.learners.language_model.calls import REPLIES
from agentlab.learners.language_model.learner import PACE, Prompter
from agentlab.report.words import counted
from agentlab.runs.folder import MANIFEST, REPORT, out_of_date, write_bytes


def resumable(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a run folder belongs to. One may go on with a larger budget, or at
    another pace."""
    return {
        **config,
        "learner": {key: value for key, value in config["learner"].items() if key not in PACE},
        "budget": {key: value for key, value in config["budget"].items() if key != "model_calls"},
    }


def begin(prompter: Prompter, run: Running, expected: tuple[int, int]) -> None:
    """Take up the saved replies, and say what the run will cost before its first call. `expected`
    are the calls for a model that is sampled, and for one that gives probabilities."""
    calls = prompter.calls
    if run.folder:
        _go_on_from_smaller_budget(run.folder, calls.limits)
        calls.save_in(run.folder, run.journal)
    calls.on_call = lambda n: run.progress.stage(counted(n, "model call"), n / calls.limit)
    sampled, exact = (
        f"{'about' if count < limit else 'up to'} {min(count, limit):,} model calls, "
        f"and stops at {limit:,}"
        for count, limit in zip(expected, calls.limits, strict=True)
    )
    words = f"This run expects {exact if calls.model.exact else sampled} (budget.model_calls)."
    if calls.model.exact is None and exact != sampled:
        words += f" If the function returns probabilities, it expects {exact}."
    if calls.saved:
        words += f" Saved already, and free: {counted(calls.saved, 'call')}."
    run.progress.tell(words)


def _go_on_from_smaller_budget(folder: Path, limits: tuple[int, int]) -> None:
    """A new folder starts with the replies of the same run beside it, if that had a smaller budget
    and left something undecided. Any other repeat asks afresh, since a hosted model may change."""
    if (folder / REPLIES).exists():
        return
    earlier = []
    for replies in folder.parent.glob(f"*/{REPLIES}"):
        with suppress(OSError, ValueError, KeyError):  # it may be unfinished, or someone else's
            other = replies.parent
            if (other / MANIFEST).read_bytes() == (folder / MANIFEST).read_bytes():
                report = json.loads((other / REPORT).read_bytes())
                unsettled = report["undecided"] or report.get("stopped")
                model = report["language_model"]
                smaller = model["limit"] < limits[model["scored"]]
                if unsettled and smaller and not out_of_date(other):
                    earlier.append(replies.read_bytes())
    if earlier:
        write_bytes(folder / REPLIES, max(earlier, key=len))
