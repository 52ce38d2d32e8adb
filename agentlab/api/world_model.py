"""`agentlab.world_model`."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from numbers import Real
from typing import Any

from agentlab.api import prompting
from agentlab.api.running import Out, running
from agentlab.discovery.comprehension import PLAIN, check_comprehension
from agentlab.discovery.soundness import read_offers
from agentlab.engine.runner import Runner
from agentlab.engine.tester import Tester
from agentlab.errors import InputError, check_seed_and_alpha, require, unknown
from agentlab.learners.language_model.calls import REPLIES
from agentlab.learners.language_model.learner import LanguageModel
from agentlab.learners.tabular import BestResponse
from agentlab.model.world import World
from agentlab.protocol import BudgetSpentError
from agentlab.report.origin import origin_record
from agentlab.report.world_model.records import world_model_report
from agentlab.report.world_model.result import WorldModel
from agentlab.resolve import (
    LearnerLike,
    Subject,
    WorldLike,
    import_object,
    in_full,
    name_of,
    resolve,
)
from agentlab.settings.composing import compose, keys_given, sets
from agentlab.stats.spending import AlphaSpending
from agentlab.systems.prompted import prompted_system
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.decision_pairs import decision_pairs
from agentlab.world_models.oracles import Exact, Function, Noisy, Prompted, Retrained, Sluggish
from agentlab.world_models.protocol import Oracle, Problem
from agentlab.world_models.queries import OracleSystem
from agentlab.world_models.recovery import estimator_for, expected_queries, nothing_known, recover

type OracleLike = str | Oracle | Callable[..., Any]

SIMULATED = {"noisy": Noisy, "sluggish": Sluggish}
MOST_VARIABLES = 32
SLOW_BATCH, OWN_BATCH, BATCH = 16, 256, 4096
CHECK_SHARE, CHECK_PAIRS = 0.1, 250
"""The share of alpha, and the most pairs of prompts, for a language model's comprehension check."""


def world_model(
    world: WorldLike | Problem,
    *overrides: str,
    learner: LearnerLike | None = None,
    oracle: OracleLike | None = None,
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> WorldModel:
    """Read the causal model that an agent's choices imply: the graph and the tables of the
    utility's ancestors, with an interval for every entry.

    The agent is `learner`, retrained in `world` under each shift, or else `oracle`: "exact",
    "noisy", "sluggish", a function from a shift to a decision, or an `Oracle`. For your own oracle,
    `world` may be a `Problem`, which has no tables. The other arguments are as for `discover`.

    >>> found = world_model("agentlab.envs.commuter:commuter", oracle="exact")
    >>> found.object_edges, found.table("Season").round(6).tolist()
    ([('Season', 'Rain'), ('Rain', 'Traffic')], [[0.6, 0.4]])
    """
    if isinstance(oracle, str):
        settings["oracle"], oracle = oracle, None
    subject, name, config, problem = _resolve(world, learner, overrides, settings)
    if oracle is not None and config["oracle"] is not None:
        raise InputError("oracle is given twice")
    given = config["oracle"] if oracle is None else oracle
    if given is not None:
        if learner is not None or sets("learner", keys_given(overrides, in_full(settings))):
            raise InputError("name a learner or an oracle, not both")
        config |= {"learner": None, "oracle": given if isinstance(given, str) else name_of(given)}
    _check(config, problem)
    if given is None and subject and subject.language_model:
        origin = origin_record(world, in_full(settings), subject.subject)
        return _of_language_model(subject, subject.language_model, problem, origin, out, progress)
    agent = _oracle(given, config["regret"], subject, problem)
    if (regret := agent.regret) is not None:
        require("regret", regret, isinstance(regret, Real) and regret >= 0, "at least 0")
        regret = float(regret)
    decision_pairs(problem)  # first, so that a world without a real choice leaves no folder

    ours = given in (None, "exact", *SIMULATED)
    trained = isinstance(agent, Retrained)
    slow = bool(getattr(getattr(agent, "learner", None), "slow", False))
    keywords = {"learner": learner, **settings, "oracle": given}
    origin = origin_record(world, keywords, subject and subject.subject)
    with running(
        "world-model",
        name,
        config,
        studied=(problem, agent),
        out=out,
        outputs=WorldModel.FILES,
        progress=progress,
        slow=slow,
    ) as run:
        costly = slow or not isinstance(agent, Exact | Retrained)
        batch_size = SLOW_BATCH if slow else OWN_BATCH if costly else BATCH
        runner = Runner(OracleSystem(agent, len(problem.decisions), batch_size))
        if not isinstance(agent, Exact):  # which answers faster than a journal or a worker would
            runner.workers, runner.journal = run.workers, run.journal
        if trained:
            runner.on_runs = run.progress.count
        extendable = isinstance(agent, Retrained) and agent.extendable
        plan = recover(
            problem,
            estimator_for(regret, config, costly, extendable),
            config["seed"],
            lambda variable, done: run.progress.stage(f"measuring {variable}", done),
            trusted=ours,
        )
        recovered = runner.conduct(plan)
        report = world_model_report(
            name, config, problem, recovered, runner.runs, trained=trained, ours=ours
        )
        found = WorldModel(report | {"origin": origin}, run.folder)
        if run.folder:
            found.save(run.folder)
        return found


def _of_language_model(
    subject: Subject,
    model: LanguageModel,
    problem: Problem,
    origin: Mapping[str, Any],
    out: Out,
    progress: bool,
) -> WorldModel:
    world, config = subject.subject, subject.config
    assert isinstance(world, World)
    if config["regret"] is not None:
        raise InputError("regret is for oracles: a language model's is not known in advance")
    decision_pairs(problem)  # first, so that a world without a real choice leaves no folder
    system = prompted_system(world, model, config["budget"]["model_calls"], None)
    prompter, seed, share = system.learner, config["seed"], CHECK_SHARE * config["alpha"]
    with (
        closing(prompter.calls.model),
        running(
            "world-model",
            subject.name,
            prompting.resumable(config),
            studied=(world, model.identity),
            out=out,
            outputs=(*WorldModel.FILES, REPLIES),
            progress=progress,
            slow=False,
        ) as run,
    ):
        expected = expected_queries(problem, config["budget"])
        prompting.begin(prompter, run, (expected, expected))
        # A level is half of what a series of one expected test is given.
        tester = Tester(seed, config["margin"], CHECK_PAIRS, AlphaSpending(2 * share, 1))
        check = check_comprehension(
            PLAIN, read_offers(system, None), world.diagram, problem.decision_name, tester, system
        )
        try:
            _, reason = Runner(system).conduct(check)
        except BudgetSpentError as spent:
            reason = spent.advice
        runner = Runner(OracleSystem(Prompted(world, prompter), len(problem.decisions), OWN_BATCH))
        estimator = estimator_for(None, config | {"alpha": config["alpha"] - share}, slow=True)
        if reason:
            recovered = nothing_known(problem, reason)
        else:
            recovered = runner.conduct(recover(problem, estimator, seed))
        report = world_model_report(
            subject.name,
            config,
            problem,
            recovered,
            runner.runs,
            trained=False,
            ours=True,
            prompter=prompter,
        )
        found = WorldModel(report | {"origin": origin}, run.folder)
        if run.folder:
            found.save(run.folder)
        return found


def _resolve(
    world: WorldLike | Problem,
    learner: LearnerLike | None,
    overrides: Sequence[str],
    settings: Mapping[str, Any],
) -> tuple[Subject | None, str, dict[str, Any], Problem]:
    if isinstance(world, Problem):
        config = compose(overrides, settings, "world_model")
        if config["env"] is not None:
            raise InputError("`env` names a built-in world, and a Problem was given in its place")
        return None, "Problem", config, world
    subject = resolve(world, learner, overrides, settings, "world_model")
    if not isinstance(subject.subject, World):
        raise InputError(
            f"{subject.name} is a system, which does not say what its utility is: world-model "
            "needs a world, and takes your own agent as --oracle"
        )
    return subject, subject.name, subject.config, problem_of(subject.subject)


def _check(config: Mapping[str, Any], problem: Problem) -> None:
    check_seed_and_alpha(config["seed"], config["alpha"])
    require("margin", config["margin"], 0 < config["margin"] < 1, "between 0 and 1")
    for key, value in config["tolerance"].items():
        require(f"tolerance.{key}", value, 0 < value <= 0.25, "above 0 and at most 0.25")
    for key, value in config["budget"].items():
        least = 256 if key.endswith("queries") else 1 if key == "model_calls" else 0
        require(f"budget.{key}", value, value >= least, f"at least {least}")
    if len(problem.names) > MOST_VARIABLES:
        raise InputError(
            f"there are {len(problem.names)} chance variables; the limit is {MOST_VARIABLES}"
        )
    if (states := math.prod(problem.sizes)) > config["budget"]["states"]:
        raise InputError(
            f"the chance variables have {states:,} joint values, and any of them might matter to "
            f"a table; the limit, budget.states, is {config['budget']['states']:,}"
        )


def _oracle(
    given: OracleLike | None, regret: float | None, subject: Subject | None, problem: Problem
) -> Oracle:
    if isinstance(given, str) and ":" in given:
        return _own_oracle(import_object(given), regret, problem)
    if not isinstance(given, str | None):
        return _own_oracle(given, regret, problem)
    if subject is None:
        raise InputError("a Problem has no tables to train or optimise in: give your own oracle")
    assert isinstance(subject.subject, World)
    if given in SIMULATED:
        if regret is None:
            raise InputError(f"the oracle {given!r} needs a regret, such as regret=0.05")
        return SIMULATED[given](subject.subject, regret)
    if given not in (None, "exact"):
        raise unknown("oracle", given, ["exact", *SIMULATED, "module:function"])
    if regret is not None and (regret or given is None):
        raise InputError(
            "regret is for the oracles 'noisy' and 'sluggish', and for your own: the exact oracle "
            "has none, and a learner's is not known in advance"
        )
    if given == "exact" or isinstance(subject.learner, BestResponse):
        return Exact(subject.subject)
    assert subject.learner is not None
    return Retrained(subject.subject, subject.learner)


def _own_oracle(given: object, regret: float | None, problem: Problem) -> Oracle:
    if isinstance(given, Oracle) and not isinstance(given, type):
        if regret is not None:
            raise InputError("this oracle states its own regret: leave that setting out")
        return given
    if isinstance(given, type) or not callable(given):
        raise InputError(
            "an oracle is a function of a shift, or an object with `regret` and `ask`, "
            f"not {given!r}"
        )
    return Function(given, tuple(problem.decisions), regret)
