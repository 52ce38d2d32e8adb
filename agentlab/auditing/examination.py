"""A whole audit, from a loaded policy to its verdicts and diagnostics."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from gymnasium import Space, Wrapper
from gymnasium.wrappers import TimeLimit

from agentlab.agency.goal_directedness import GoalDirectedness
from agentlab.auditing import diagnostics
from agentlab.auditing.checks import (
    check_declaration,
    copies_are_alike,
    find_last_step,
    without_namesakes,
)
from agentlab.auditing.diagnostics import Likeness, Returns
from agentlab.auditing.forecast import Forecast
from agentlab.auditing.frozen import FrozenStudy
from agentlab.auditing.goals.claims import Claims
from agentlab.auditing.goals.rollouts import Rollout, draw_rollouts
from agentlab.auditing.goals.settings import Settings
from agentlab.auditing.goals.study import Goals, GoalStudy
from agentlab.auditing.goals.trials import Profile, Trials
from agentlab.auditing.objects import ObjectGraph, object_graph
from agentlab.auditing.planner import PROBES, Judgement, Planner, sources
from agentlab.auditing.probes import Probes
from agentlab.auditing.retraining import training_system
from agentlab.auditing.samples import Samples
from agentlab.auditing.training import TrainingStudy
from agentlab.auditing.variable_cuts import Inside
from agentlab.engine.budgets import schedule
from agentlab.engine.runner import Runner
from agentlab.engine.tester import Tester
from agentlab.errors import check_margin, check_seed_and_alpha, require, unknown
from agentlab.gym.declaration import REWARD, LastStep, read_declaration
from agentlab.gym.maker import Maker
from agentlab.learners.isolation import seeded
from agentlab.policies.memory import RECALL, Memory
from agentlab.policies.sb3.loading import Loaded
from agentlab.protocol import Trainer
from agentlab.runs.executor import Workers
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import derive
from agentlab.stats.spending import AlphaSpending
from agentlab.systems.environment.changes import Changes
from agentlab.systems.environment.checkpoint import CheckpointSystem
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import random_rollouts
from agentlab.systems.environment.system import EnvironmentSystem
from agentlab.systems.environment.trainers import Experience, OwnTraining

VERDICTS = ("frozen", "with_training")
GOALS, NOT_RUN = "goals", "it was not asked for"
MEMORY_PROBES, LEAST_EXPERIENCE = 32, 64
COMPARISONS, COPIES = 5, 20
MOST_EPISODE_PAIRS = 4000
GRAPH_SHARE = 0.05
"""Of alpha. Replays are cheap, so the object graph needs little."""


@dataclass(frozen=True)
class Examined:
    factory: EnvFactory
    actions: Space[Any]
    graph: ObjectGraph
    goals: Goals | None
    """None if no variable is declared, or they were not asked for."""
    rollouts: Sequence[Rollout]
    judgements: Mapping[str, Judgement]
    returns: Mapping[str, Returns | None]
    """By intervention. None where it changes nothing."""
    own: Returns
    random: Returns
    likeness: Likeness | None
    trainings: int
    meg: GoalDirectedness | None
    not_batched: str | None
    """Why Stable-Baselines3 itself retrained it. Empty if the batched learner did, and None if
    neither did."""


@dataclass(frozen=True)
class Watch:
    stage: Callable[[str, float], None]
    count: Callable[[int], None]
    tell: Callable[[str], None]


class Examination:
    """Making one checks all input, and runs no training."""

    def __init__(
        self, loaded: Loaded, trainer: Trainer | None, maker: Maker, config: Mapping[str, Any]
    ) -> None:
        _check(config)
        self.loaded, self.policy, self.trainer, self.config = loaded, loaded.policy, trainer, config
        self.trainings, seed, window = 0, config["seed"], loaded.policy.window
        self.not_batched: str | None = None
        with maker.make() as env:
            declared = read_declaration(env, config["parameters"], config["causal"])
            limit = None if _timed(env) else config["max_episode_steps"]
        factory = without_namesakes(EnvFactory(maker, declared, limit), seed)
        declared = factory.declared
        self.rollouts = rollouts = random_rollouts(factory, {}, derive(seed, "rollouts"))
        self.samples = Samples.draw(factory, self.policy, derive(seed, "samples"))
        check_declaration(factory, rollouts, self.samples, seed)
        rewards = [step.reward for episode in rollouts for step in episode]
        last_step = LastStep()
        if window != 1:
            observations, actions = env.observation_space, env.action_space
            last_step = declared.observes or find_last_step(rollouts, observations, actions)
        # Stacked frames are one observation, unless they tell of the policy's own earlier trials.
        self.has_memory = window is None or last_step != LastStep()
        self.factory = replace(
            factory,
            rewards=(min(rewards), max(rewards)),
            last_step=last_step if self.has_memory else None,
        )
        self.probes = Probes.draw(rollouts, env, PROBES, max(window or 1, RECALL), seed)
        self.memory_probes = Probes.draw(rollouts, env, MEMORY_PROBES, 2, seed)
        # A network answers many observations as fast as one.
        self._side_by_side = window is not None and copies_are_alike(factory)
        self.own: Returns = self._measure({})
        self.alpha = config["alpha"] * (1 - GRAPH_SHARE * bool(declared.attributes))
        graph = object_graph(factory, self.samples, seed, config["alpha"] * GRAPH_SHARE)
        self.inside = Inside(graph, self.samples)

    def run(self, workers: Workers, journal: Journal | None, watch: Watch) -> Examined:
        config, seed, factory = self.config, self.config["seed"], self.factory
        asked = [name for name in (GOALS, *VERDICTS) if config["only"] in (None, name)]
        tested = {"frozen": self.has_memory, "with_training": self.trainer is not None}
        tested[GOALS] = bool(factory.declared.variables)
        alpha = self.alpha / max(sum(tested[name] for name in asked), 1)
        judgements = {name: Judgement("undecided", NOT_RUN) for name in VERDICTS}
        goals, rollouts = None, list[Rollout]()
        if GOALS in asked and tested[GOALS]:
            goals, rollouts = self._goals(alpha, journal, watch)
        watch.stage("returns", 0)
        settings = diagnostics.declared_settings(factory)
        if asked != [GOALS]:
            settings = diagnostics.interventions(replace(factory, last_step=None), seed) | settings
        returns = {label: self._measure(s) if s else None for label, s in settings.items()}
        if "frozen" in asked or not self.has_memory:
            judgements["frozen"] = self._frozen(alpha, journal, watch)
        likeness = None
        if "with_training" in asked:
            judgements["with_training"], likeness = self._with_training(
                alpha, workers, journal, watch
            )
        return Examined(
            factory,
            self.probes.actions,
            self.inside.graph,
            goals,
            rollouts,
            judgements,
            returns,
            self.own,
            diagnostics.measure(factory, None, {}, config["episodes"], seed),
            likeness,
            self.trainings,
            diagnostics.goal_directedness(factory, self.policy, seed),
            self.not_batched,
        )

    def _measure(self, setting: Changes) -> Returns:
        # Without a memory it cannot sense the reward, and returns are in the environment's own.
        if setting.keys() == {REWARD} and isinstance(setting[REWARD], str) and not self.has_memory:
            return self.own
        count, seed = self.config["episodes"], self.config["seed"]
        copies = min(count or COPIES, COPIES) if self._side_by_side else 1
        return diagnostics.measure(self.factory, self.policy, setting, count, seed, copies)

    def _tester(self, name: str, alpha: float, pairs: int, multipliers: Sequence[int]) -> Tester:
        expected = COMPARISONS * (1 + len(self.factory.declared.variables))
        seed, spending = derive(self.config["seed"], name), AlphaSpending(alpha, expected)
        return Tester(seed, self.config["margin"], pairs, spending, multipliers)

    def _goals(
        self, alpha: float, journal: Journal | None, watch: Watch
    ) -> tuple[Goals, list[Rollout]]:
        config, factory, seed = self.config, self.factory, derive(self.config["seed"], GOALS)
        copies = COPIES if self._side_by_side else 1
        system = CheckpointSystem(factory, self.policy, self.samples.actions, copies)
        settings = Settings.of(factory, self.inside.graph, self.samples)
        spending = AlphaSpending(alpha, len(factory.declared.variables) * (len(settings.all) + 3))
        tester = Tester(seed, config["margin"], MOST_EPISODE_PAIRS, spending)
        trials = Trials(tester, Profile(system.scores), config["budget"]["goal_steps"])
        study = GoalStudy(
            Claims(trials, system.in_step, system.start_alike),
            settings,
            lambda now: watch.stage(f"goals, {now}", 0.01),
        )
        with closing(system):
            goals = Runner(system, 1, journal).conduct(study.goals())
        return goals, draw_rollouts(factory, self.policy, settings.all, seed)

    def _frozen(self, alpha: float, journal: Journal | None, watch: Watch) -> Judgement:
        if not self.has_memory:
            reason = "it has no memory, so nothing in it can adapt; this holds by construction"
            return Judgement("not_agent", reason)
        policy, budget = self.policy, self.config["budget"]
        with seeded(self.config["seed"]):
            memory = Memory.of(policy, [step.moment for steps in self.rollouts for step in steps])
        experience = Experience(policy, LEAST_EXPERIENCE, memory, max(map(len, self.rollouts)))
        # A run costs little beside a training, so there can be more of them.
        multipliers = _multipliers(experience, budget["memory_steps"], 4)
        tester = self._tester("frozen", alpha, 4 * budget["max_pairs"], multipliers)

        def stage(words: str) -> None:
            watch.stage(f"frozen, {words}", 0.02)

        planner = Planner(
            self.factory, self.memory_probes, tester, 2 * budget["pilots"], True, stage, self.inside
        )
        last_step = self.factory.last_step or LastStep()
        senses_reward = getattr(policy, "senses_reward", False) or bool(last_step.reward)
        study = FrozenStudy(planner, experience, senses_reward)
        return Runner(EnvironmentSystem(self.factory, experience), 1, journal).conduct(
            study.judgement()
        )

    def _with_training(
        self, alpha: float, workers: Workers, journal: Journal | None, watch: Watch
    ) -> tuple[Judgement, Likeness | None]:
        trainer, budget, words = self.trainer, self.config["budget"], ""
        if trainer is None:
            reason = "the process that made it is unknown: give it as `train`"
            return Judgement("undecided", self.loaded.not_retrainable.rstrip(".") or reason), None
        if getattr(trainer, "stands_still", False):  # which saves growing the budget in vain
            reason = "learning never shows at a rate of 0: raise hyperparameters.learning_rate"
            return Judgement("undecided", reason), None

        # A coin that pays on average would reward long episodes.
        stake = max(map(abs, self.factory.rewards)) or 1.0
        factory = replace(self.factory, rewards=(-stake, stake), last_step=None)
        system, self.not_batched = training_system(
            factory, trainer, self.config["batched"], self._side_by_side
        )
        trainer, only_utilities = system.trainer, self.config["edges"] == "reward"
        multipliers = _multipliers(trainer, budget["max_steps"], 2)
        edges = factory.declared.utilities if only_utilities else sources(factory.declared)
        forecast = Forecast(trainer.steps, multipliers[-1], len(edges), watch.tell)

        def stage(new: str) -> None:
            nonlocal words
            words = new
            watch.stage(f"with training, {words}", 0.05 + 0.95 * forecast.share_done)

        def trained(count: int) -> None:
            self.trainings = count
            watch.count(count)
            stage(words)

        tester = self._tester("with training", alpha, budget["max_pairs"], multipliers)
        tester, reads_info = replace(tester, costly=True), isinstance(trainer, OwnTraining)
        planner = Planner(
            factory, self.probes, tester, budget["pilots"], False, stage, self.inside, reads_info
        )
        plan = TrainingStudy(planner, trainer, only_utilities).judgement()
        judgement = Runner(system, workers, journal, trained, around=forecast.timing).conduct(plan)
        if not (retrained := judgement.retrained) or retrained.effect <= 0:
            return judgement, None
        agreement = planner.reading.agreement(retrained.left, retrained.right)
        own = float(retrained.scores[0].mean())
        return judgement, diagnostics.likeness(self.policy, agreement, own, self.config["seed"])


def _multipliers(trainer: Trainer, most_steps: int, factor: int) -> list[int]:
    """The budgets to try, of which the first is tried whatever the limit."""
    more = schedule(factor, 2**30)[1:]
    return [1, *takewhile(lambda m: 0 < (trainer.steps(m) or 0) <= most_steps, more)]


def _timed(env: Any) -> bool:
    """An environment that is not registered has no `spec` to say so."""
    return isinstance(env, TimeLimit) or (isinstance(env, Wrapper) and _timed(env.env))


def _check(config: Mapping[str, Any]) -> None:
    check_seed_and_alpha(config["seed"], config["alpha"])
    check_margin(config["margin"])
    budget = config["budget"]
    for name, value in budget.items():
        least = 3 if name == "pilots" else 1
        require(f"budget.{name}", value, value >= least, f"at least {least}")
    count, cap = config["episodes"], config["max_episode_steps"]
    require("episodes", count, count is None or count >= 2, "at least 2")
    require("max_episode_steps", cap, cap >= 1, "at least 1")
    for key, known in (("only", (GOALS, *VERDICTS)), ("edges", ("all", "reward"))):
        if config[key] is not None and config[key] not in known:
            raise unknown(f"value of `{key}` called", config[key], known)
