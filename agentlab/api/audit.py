"""`agentlab.audit`."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from agentlab.api.audited import resolve_audit
from agentlab.api.running import Out, running
from agentlab.auditing.agreement import Agreement
from agentlab.auditing.examination import Examination, Watch
from agentlab.report.audit.records import audit_report
from agentlab.report.audit.result import Audit
from agentlab.report.origin import origin_record
from agentlab.runs.executor import all_cores, starting_workers
from agentlab.runs.exits import guarding_exits
from agentlab.settings.audit import audit_settings


@guarding_exits()
def audit(
    policy: Any, *overrides: str, out: Out = None, progress: bool = False, **settings: Any
) -> Audit:
    """What does this trained policy pursue? And does it count as an agent: as it is, and with the
    process that made it?

    `policy` is a Stable-Baselines3 zip, an rl-zoo3 folder, a model, or any callable from an
    observation to an action. `env` is an id, an environment or a function that makes one. `train`
    is a function of `(env, seed, steps)` to use in place of the checkpoint's algorithm. `causal`
    declares the environment's variables and mechanisms, if it does not do so itself. Other
    settings, and `out`, are given as for `discover`.

    >>> found = audit(lambda observation: 1, env="agentlab/IcyMouse-v0")
    >>> found.verdicts
    {'frozen': 'not_agent', 'with_training': 'undecided'}
    """
    with _workers_for(policy, values := audit_settings(overrides, settings)):
        subject = resolve_audit(policy, values)
        # First, so that bad input leaves no folder.
        values = subject.values | {"causal": subject.causal}
        examination = Examination(subject.loaded, subject.training, subject.maker, values)
    origin = origin_record(policy, settings)
    with running(
        "audit",
        subject.name,
        subject.config,
        studied=subject.identity(),
        out=out,
        outputs=Audit.FILES,
        progress=progress,
        slow=True,
    ) as run:
        watch = Watch(run.progress.stage, run.progress.count, run.progress.tell)
        examined = examination.run(run.workers, run.journal, watch)
        report = audit_report(subject.name, subject.config, subject.loaded, examined)
        found = Audit(report | {"origin": origin}, run.folder)
        if run.folder:
            run.progress.stage("drawing", 1)
            found.save(run.folder)
        return found


def _workers_for(policy: Any, values: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Workers take as long to start as a checkpoint takes to load, so the two go side by side."""
    workers = 1 if values["cluster"] else values["workers"] or all_cores()
    if (
        workers > 1
        and values["only"] in (None, "with_training")
        and isinstance(policy, str | os.PathLike)
    ):
        return starting_workers(workers, Agreement.__module__)
    return nullcontext()
