"""`agentlab.discover`."""

from contextlib import ExitStack
from typing import Any

from agentlab.api import prompting
from agentlab.api.running import Out, running
from agentlab.discovery.algorithm import edge_labelled_graph
from agentlab.discovery.settings import Settings
from agentlab.discovery.soundness import read_offers
from agentlab.engine.runner import Runner
from agentlab.errors import InputError, calling, unknown
from agentlab.learners.language_model.calls import REPLIES
from agentlab.model.world import World
from agentlab.protocol import Freezable, System
from agentlab.report.discovery.records import discovery_report
from agentlab.report.discovery.result import Discovery
from agentlab.report.origin import origin_record
from agentlab.resolve import LearnerLike, WorldLike, in_full, resolve
from agentlab.runs.seeds import derive
from agentlab.systems.prompted import PromptedSystem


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
    For a language model, give `learner="llm"` and `model=`: its name, or a function.

    >>> found = discover("mouse", learner="best_response")
    >>> found.terminal_edges, found.agents
    ([('U', 'D')], [Agent(decisions=('D',), utilities=('U',))])
    """
    subject = resolve(world, learner, overrides, settings)
    config, checked = subject.config, Settings.of(subject.config)
    system, frame = subject.system(), config["frame"]
    prompted = system if isinstance(system, PromptedSystem) else None
    with ExitStack() as stack:
        if prompted:
            stack.callback(prompted.learner.calls.model.close)
        omitted = _omitted(system, frame)
        offered = read_offers(system, frame)  # first, so bad input leaves no folder
        origin = origin_record(world, {"learner": learner, **in_full(settings)}, subject.subject)
        learnt_by = prompted.learner.settings.identity if prompted else subject.learner
        run = stack.enter_context(
            running(
                "discover",
                subject.name,
                prompting.resumable(config) if prompted else config,
                studied=(subject.subject, learnt_by),
                out=out,
                outputs=(*Discovery.FILES, *[REPLIES] * bool(prompted)),
                progress=progress,
                slow=getattr(system, "wants_workers", False),
            )
        )
        if prompted:
            prompting.begin(prompted.learner, run, prompted.expected_calls(frame))
        if omitted and isinstance(system, Freezable):
            with calling("`freeze`, on the variables outside the frame,"):
                system, omitted = system.freeze(omitted, derive(checked.seed, "frame")), []
        count = len(offered.variables)  # with every mechanism replaced, nothing trains
        runner = Runner(system, trains=lambda arm: len(arm.mechanisms) < count)
        if not prompted:  # whose replies are saved one by one, and counted in this process
            runner.workers, runner.journal = run.workers, run.journal
            runner.on_runs = run.progress.count
        on_stage = (lambda *_: None) if prompted else run.progress.stage
        study = runner.conduct(edge_labelled_graph(system, offered, checked, on_stage))
        report = discovery_report(
            subject.name,
            config,
            study,
            0 if prompted else runner.runs,
            omitted,
            _about(subject.subject),
            prompted,
        )
        found = Discovery(report | {"origin": origin}, run.folder)
        if run.folder:
            run.progress.stage("drawing", 1)
            found.save(run.folder)
        return found


def _about(subject: World | System) -> dict[str, str]:
    variables = subject.variables.items() if isinstance(subject, World) else ()
    return {name: variable.about for name, variable in variables if variable.about}


def _omitted(system: System, frame: list[str] | None) -> list[str]:
    if frame is None:
        return []
    if not frame:
        raise InputError("a frame needs at least one variable")
    for name in frame:
        if not isinstance(name, str) or name not in system.variables:
            raise unknown("variable", str(name), list(system.variables))
    return [name for name in system.variables if name not in frame]
