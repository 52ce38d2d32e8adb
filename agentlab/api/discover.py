"""`agentlab.discover`."""

from __future__ import annotations

from typing import Any

from agentlab.api.running import Out, running
from agentlab.discovery.algorithm import edge_labelled_graph
from agentlab.discovery.settings import Settings
from agentlab.discovery.soundness import read_offers
from agentlab.engine.runner import Runner
from agentlab.errors import InputError, calling, unknown
from agentlab.protocol import Extendable, Freezable, System
from agentlab.report.discovery.records import discovery_report
from agentlab.report.discovery.result import Discovery
from agentlab.report.origin import origin_record
from agentlab.resolve import LearnerLike, WorldLike, resolve
from agentlab.runs.seeds import derive


def discover(
    world: WorldLike,
    *overrides: str,
    learner: LearnerLike | None = None,
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> Discovery:
    """Find the mechanised causal graph of `world`, and its agents, by experiment.

    `world` is a built-in name, a world file, `module:factory`, a `World` or a `System`. Settings
    come as keywords (`seed=1`) or in the command line's form (`"learner.iterations=32"`). With
    `out`, results are kept in that folder and an interrupted run resumes; `True` picks a folder.

    >>> found = discover("mouse", learner="best_response")
    >>> found.terminal_edges, found.agents
    ([('U', 'D')], [Agent(decisions=('D',), utilities=('U',))])
    """
    subject = resolve(world, learner, overrides, settings)
    checked, frame = Settings.of(subject.config), subject.config["frame"]
    system = subject.system()
    omitted = _omitted(system, frame)
    offered = read_offers(system, frame)  # first, so bad input leaves no folder
    origin = origin_record(world, {"learner": learner, **settings}, subject.subject)
    with running(
        "discover",
        subject.name,
        subject.config,
        studied=(subject.subject, subject.learner),
        out=out,
        outputs=Discovery.FILES,
        progress=progress,
        slow=getattr(system, "wants_workers", False),
    ) as run:
        if omitted and isinstance(system, Freezable):
            with calling("`freeze`, on the variables outside the frame,"):
                system, omitted = system.freeze(omitted, derive(checked.seed, "frame")), []
        count = len(offered.variables)  # with every mechanism replaced, nothing trains
        runner = Runner(
            system,
            run.workers,
            run.journal,
            run.progress.count,
            lambda arm: len(arm.mechanisms) < count,
        )
        extendable = isinstance(system, Extendable)
        study = runner.conduct(
            edge_labelled_graph(offered, checked, extendable, run.progress.stage)
        )
        report = discovery_report(subject.name, subject.config, study, runner.runs, omitted)
        found = Discovery(report | {"origin": origin}, run.folder)
        if run.folder:
            run.progress.stage("drawing", 1)
            found.save(run.folder)
        return found


def _omitted(system: System, frame: list[str] | None) -> list[str]:
    if frame is None:
        return []
    if not frame:
        raise InputError("a frame needs at least one variable")
    for name in frame:
        if not isinstance(name, str) or name not in system.variables:
            raise unknown("variable", str(name), list(system.variables))
    return [name for name in system.variables if name not in frame]
