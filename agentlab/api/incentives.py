"""`agentlab.incentives`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from agentlab.analysis.optimum import optimal_policy, sole_agent
from agentlab.analysis.valuation import valuations
from agentlab.analysis.value import Arms, Gain, measured_gain
from agentlab.api.load import load_run
from agentlab.api.running import PLACEMENT, Out, running
from agentlab.errors import InputError, check_seed_and_alpha, require, unknown
from agentlab.learners.controls import Frozen
from agentlab.learners.protocol import Learner
from agentlab.model import bifxml
from agentlab.model.graphs import Diagram
from agentlab.model.inference import IntractableError, occurring
from agentlab.model.world import World
from agentlab.model.worldfile import read_world_or_diagram
from agentlab.protocol import Floats
from agentlab.report.discovery.result import Discovery
from agentlab.report.incentives.records import Numbers, incentives_report
from agentlab.report.incentives.result import Incentives, output_files
from agentlab.report.origin import origin_record
from agentlab.resolve import LearnerLike, resolve
from agentlab.runs.folder import REPORT
from agentlab.runs.seeds import series
from agentlab.settings.composing import choices, compose, keys_given, sets
from agentlab.systems.world import WorldSystem

type Source = str | os.PathLike[str] | World | Diagram | Discovery


@dataclass(frozen=True)
class _Subject:
    name: str
    model: World | Diagram
    found: Discovery | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    learner: Learner | Frozen | None = None


def incentives(
    world: Source,
    *overrides: str,
    learner: LearnerLike | None = None,
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> Incentives:
    """What the agents of `world` would like to observe and to influence.

    `world` is a built-in name, a world file, a bare diagram's file, a BIFXML file, the folder of a
    `discover` run, `module:factory`, a `World`, a `Diagram` or a `Discovery`. One agent with tables
    also gets exact values; and with a `learner`, measured ones. `out` is a folder for pictures.

    >>> found = incentives("fitness_tracker")
    >>> found.value_of_information, found.information_control
    (['G', 'P', 'SC', 'TF'], ['SC', 'TF'])
    """
    subject = _subject(world, learner, overrides, settings)
    model, config = subject.model, subject.config
    diagram = model.diagram if isinstance(model, World) else model
    _check(subject, diagram)
    origin = origin_record(world, {"learner": learner, **settings}, model)
    with running(
        "incentives",
        subject.name,
        dict.fromkeys(PLACEMENT) | dict(config),
        studied=(model, subject.learner, subject.found and subject.found.graph),
        out=out,
        outputs=output_files(diagram),
        progress=progress and subject.learner is not None,
        slow=False,
    ) as run:
        numbers = _numbers(subject, run.progress.stage)
        report = incentives_report(subject.name, config, model, numbers, subject.found)
        result = Incentives(report | {"origin": origin}, run.folder)
        if run.folder:
            result.save(run.folder)
        return result


def _subject(
    source: Source,
    learner: LearnerLike | None,
    overrides: Sequence[str],
    settings: Mapping[str, Any],
) -> _Subject:
    keys = keys_given(overrides, settings)
    measuring = learner is not None or "learner" in keys
    if not measuring and any(key.startswith("learner.") for key in keys):
        raise InputError("`learner.` settings need a learner: name one, such as --learner ppo")
    read = _read(source)
    if read and not measuring:
        if sets("env", keys):
            raise InputError(f"`env` settings are for a built-in world, and {read.name} is none")
        config = compose(overrides, settings, "incentives") if keys else _defaults()
        return replace(read, config=config)
    if read and not isinstance(read.model, World):
        raise InputError(f"{read.name} has no tables, so no learner can train in it")
    named: Any = read.model if read else source
    found = resolve(named, learner, overrides, settings, "incentives")
    if not isinstance(found.subject, World):
        raise InputError(f"{found.name} is a system, whose graph is unknown: run `discover` first")
    subject = read or _Subject(found.name, found.subject)
    return replace(subject, config=found.config, learner=found.learner)


@cache
def _defaults() -> Mapping[str, Any]:
    """Composing takes far longer than the analysis of a small file."""
    return compose(job="incentives")


def _read(source: Source) -> _Subject | None:
    """None for a built-in name or a factory, which take settings."""
    if isinstance(source, Discovery):
        return _Subject(f"the graph discovered in {source.report['world']}", source.game, source)
    if isinstance(source, World | Diagram):
        return _Subject("World" if isinstance(source, World) else "Diagram", source)
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    if isinstance(source, str) and (not source or source in choices("env")):
        return None
    if os.path.isdir(path) or path.name == REPORT:  # noqa: PTH112 (`is_dir` raises on long names)
        if not isinstance(run := load_run(path), Discovery):
            raise InputError(f"{source} is not the folder of a `discover` run")
        return _Subject(str(source), run.game, run)
    if path.suffix.lower() in bifxml.SUFFIXES:
        return _Subject(str(source), bifxml.read_bifxml(path))
    if isinstance(source, str) and not os.path.exists(path):  # noqa: PTH110 (likewise)
        return None
    return _Subject(str(source), read_world_or_diagram(path))


def _check(subject: _Subject, diagram: Diagram) -> None:
    config = subject.config
    check_seed_and_alpha(config["seed"], config["alpha"])
    require("pairs", config["pairs"], 1 <= config["pairs"] <= 100_000, "from 1 to 100,000")
    for name in config["only"] or ():
        if name not in diagram.parents:
            raise unknown("variable", name, list(diagram.parents))
    if isinstance(subject.learner, Frozen):
        raise InputError("a frozen policy cannot be given an observation or a lever: it is done")
    if subject.learner and isinstance(subject.model, World):
        if not sole_agent(subject.model).decisions:
            raise InputError("there is no decision for a learner to make")
        WorldSystem(subject.model, subject.learner)  # refuses rules that are too large to train
        if excess := _excess(config, diagram):
            raise InputError(excess)


def _excess(config: Mapping[str, Any], diagram: Diagram) -> str | None:
    count = len(config["only"] or diagram.parents) * len(diagram.decisions)
    if count <= config["value_limit"]:
        return None
    return (
        f"the variables times the decisions number {count:,}, and value_limit is "
        f"{config['value_limit']:,}: raise it, or pick variables with --only"
    )


def _numbers(subject: _Subject, stage: Callable[[str, float], None]) -> Numbers:
    world, config = subject.model, subject.config
    if not isinstance(world, World):
        return Numbers()
    try:
        optimum = optimal_policy(world)
        acting = world.intervene(optimum.policy)
        occurs = {name: occurring(acting, rule.parents) for name, rule in optimum.policy.items()}
    except InputError as error:
        if subject.learner:
            raise
        return Numbers(missing=f"No numbers: {error}.")
    if excess := _excess(config, world.diagram):
        return Numbers(optimum, occurs, missing=f"No values of information or control: {excess}.")
    names = list(dict.fromkeys(config["only"] or world.variables))
    values = []
    for value in valuations(world, names, _measurer(subject)):
        values.append(value)
        stage("training", len(values) / (len(names) * (len(optimum.policy) + 1)))
    return Numbers(optimum, occurs, values)


def _measurer(subject: _Subject) -> Callable[[Arms], Gain] | None:
    learner, config = subject.learner, subject.config
    if not isinstance(learner, Learner):
        return None
    seeds = series(config["pairs"], config["seed"], "incentives")

    @lru_cache(3)  # the unchanged world is an arm of every comparison
    def train(world: World) -> Mapping[str, Floats]:
        try:
            system = WorldSystem(world, learner)
        except InputError as error:  # a rule too large to train, which spoils this value alone
            raise IntractableError(str(error)) from None
        return system.settle_many([({}, seeds)])[0].rules

    return partial(measured_gain, train=train, alpha=config["alpha"])
