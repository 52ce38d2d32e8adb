"""A whole audit, from a loaded policy to its verdicts and particulars."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gymnasium import Wrapper
from gymnasium.wrappers import TimeLimit

from agentlab.agency.goal_directedness import GoalDirectedness
from agentlab.auditing import diagnostics as particulars
from agentlab.auditing import verdicts
from agentlab.auditing.arena import Arena
from agentlab.auditing.diagnostics import Likeness, Returns
from agentlab.auditing.pilots import Scout
from agentlab.auditing.planner import Planner
from agentlab.auditing.policies import RECALL, Function, Network
from agentlab.auditing.probes import MOST_PROBES, Pool
from agentlab.auditing.processes import Experience, Process
from agentlab.auditing.rollouts import check_declaration, find_echo, wander
from agentlab.auditing.system import PolicySystem
from agentlab.auditing.verdicts import RUNS_AN_EDGE, Judgement
from agentlab.discovery.settings import Budget, Settings
from agentlab.errors import require, unknown
from agentlab.gym.declaration import Echo, read_declaration
from agentlab.gym.maker import Maker
from agentlab.policies.sb3.loading import Loaded
from agentlab.policies.snapshots import snapshot
from agentlab.protocol import Setting
from agentlab.runs.executor import Workers, run_jobs
from agentlab.runs.identity import fingerprint
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import derive
from agentlab.stats.spending import AlphaSpending

VERDICTS = ("frozen", "with_training")
POOL, MEMORY_POOL, LEAST_EXPERIENCE = 256, 32, 64
COMPARISONS = 4


@dataclass(frozen=True)
class Examined:
    arena: Arena
    judgements: Mapping[str, Judgement]
    processes: Mapping[str, Process | None]
    returns: Mapping[str, Returns | None]
    """By intervention. None where it changes nothing."""
    own: Returns
    random: Returns
    likeness: Likeness | None
    trainings: int
    meg: GoalDirectedness | None


@dataclass(frozen=True)
class Watch:
    stage: Callable[[str, float], None]
    count: Callable[[int], None]
    tell: Callable[[str], None]


class Examination:
    """Making one checks all input, and runs no training."""

    def __init__(
        self, loaded: Loaded, training: Process | None, maker: Maker, config: Mapping[str, Any]
    ) -> None:
        self.policy, self.training, self.config = loaded.policy, training, config
        self.settings, self.trainings = _settings(config), 0
        seed = config["seed"]
        with maker.make() as env:
            declared = read_declaration(env, config["parameters"])
            limit = None if _timed(env) else config["max_episode_steps"]
        arena = Arena(maker, declared, limit)
        walked = wander(arena, {}, derive(seed, "survey"))
        check_declaration(arena, walked, seed)
        rewards = [float(step.reward) for episode in walked for step in episode]
        self.arena = replace(arena, rewards=(min(rewards), max(rewards)))
        network = self.policy if isinstance(self.policy, Network) else None
        frames = network.preprocessing.frames if network else 1
        plain = network and not network.recurrent
        self.echo = Echo()
        if not plain or frames > 1:
            self.echo = declared.observes or find_echo(
                walked, env.observation_space, env.action_space
            )
        # Stacked frames are one observation, unless they tell of the policy's own earlier trials.
        self.has_memory = not plain or self.echo != Echo()
        self.pool = Pool.draw(walked, env, POOL, max(frames, RECALL), seed)
        self.memory_pool = Pool.draw(walked, env, MEMORY_POOL, 2, seed)
        (self.own,) = self._measure([{}], 1)

    def run(self, workers: Workers, journal: Journal | None, watch: Watch) -> Examined:
        config, seed, arena = self.config, self.config["seed"], self.arena
        asked = [name for name in VERDICTS if config["only"] in (None, name)]
        tested = {"frozen": self.has_memory, "with_training": self.training is not None}
        alpha = config["alpha"] / max(sum(tested[name] for name in asked), 1)
        experience = Experience(self.policy, LEAST_EXPERIENCE)
        judgements = {name: Judgement("undecided", "it was not asked for") for name in VERDICTS}
        watch.stage("returns", 0)
        settings = particulars.interventions(arena, seed)
        effective = {label: setting for label, setting in settings.items() if setting}
        # Workers are worth starting only if trainings follow, and a callable may not travel.
        shared = isinstance(self.policy, Network) and self.training and "with_training" in asked
        measured = self._measure(effective.values(), workers if shared else 1)
        returns = dict.fromkeys(settings) | dict(zip(effective, measured, strict=True))
        if "frozen" in asked or not self.has_memory:
            judgements["frozen"] = self._frozen(experience, alpha, journal, watch)
        if "with_training" in asked:
            judgements["with_training"] = self._with_training(alpha, workers, journal, watch)
        siblings = judgements["with_training"].siblings
        return Examined(
            replace(arena, echo=self.echo if self.has_memory else None),
            judgements,
            {"frozen": experience, "with_training": self.training},
            returns,
            self.own,
            particulars.measure(arena, None, {}, config["episodes"], seed),
            particulars.likeness(self.policy, self.pool, siblings, seed) if siblings else None,
            self.trainings,
            particulars.goal_directedness(arena, self.policy, seed),
        )

    def _measure(self, settings: Iterable[Setting], workers: Workers) -> list[Returns]:
        arena, config = replace(self.arena, echo=self.echo), self.config
        jobs = [(arena, self.policy, s, config["episodes"], config["seed"]) for s in settings]
        return list(run_jobs(particulars.measure, jobs, workers))

    def _frozen(
        self, experience: Experience, alpha: float, journal: Journal | None, watch: Watch
    ) -> Judgement:
        if not self.has_memory:
            reason = "it has no memory, so nothing in it can adapt; this holds by construction"
            return Judgement("not_agent", reason)
        if isinstance(self.policy, Function) and snapshot(self.policy.function) is None:
            reason = "it cannot be copied with its memory: give a callable that can be pickled"
            return Judgement("undecided", reason)
        system = PolicySystem(replace(self.arena, echo=self.echo), experience, self.memory_pool)
        seed, budget = derive(self.config["seed"], "frozen"), self.config["budget"]
        scout = Scout(system, seed, 2 * budget["pilots"], 1, journal, lambda: None)
        # A run costs little beside a training, and reading a memory costs most of that.
        testing = replace(self.settings.budget, max_pairs=4 * budget["max_pairs"], episodes=8)
        settings = replace(self.settings, budget=testing)
        planner = Planner(
            scout,
            settings,
            AlphaSpending(alpha, COMPARISONS),
            True,
            lambda w: watch.stage(f"frozen, {w}", 0.02),
        )
        efforts = verdicts.ladder(experience, budget["memory_steps"], 4)
        original = self.policy.function if isinstance(self.policy, Function) else None
        before = fingerprint(original)
        judgement = verdicts.frozen(planner, self.policy, self.memory_pool, efforts)
        # Copies that share a memory mix the arms. What has no steady fingerprint shows nothing.
        if judgement.verdict == "not_agent" and before != fingerprint(original) == fingerprint(
            original
        ):
            reason = "its copies share a global or a class attribute: keep its state in the object"
            return Judgement("undecided", reason)
        return judgement

    def _with_training(
        self, alpha: float, workers: Workers, journal: Journal | None, watch: Watch
    ) -> Judgement:
        if self.training is None:
            return Judgement("undecided", "the process that made it is unknown: give it as `train`")
        budget, only_utilities = self.config["budget"], self.config["edges"] == "reward"
        names = verdicts.sources(self.arena.declared, only_utilities)
        expected = RUNS_AN_EDGE * len(names)
        words = ""

        def stage(new: str) -> None:
            nonlocal words
            words = new
            # The count is not known in advance, so the bar slows down instead of overrunning.
            share = self.trainings / max(expected, self.trainings + expected / 8)
            watch.stage(f"with training, {words}", 0.05 + 0.95 * share)

        def trained() -> None:
            self.trainings += 1
            watch.count(self.trainings)
            stage(words)

        # A coin that pays on average would reward long episodes.
        stake = max(map(abs, self.arena.rewards)) or 1.0
        system = PolicySystem(
            replace(self.arena, rewards=(-stake, stake)), self.training, self.pool
        )
        seed = derive(self.config["seed"], "with training")
        scout = Scout(system, seed, budget["pilots"], workers, journal, trained)
        planner = Planner(scout, self.settings, AlphaSpending(alpha, COMPARISONS), False, stage)
        efforts = verdicts.ladder(self.training, budget["max_steps"], 2)
        return verdicts.TrainingStudy(planner, efforts, names, watch.tell).judgement()


def _timed(env: Any) -> bool:
    """An environment that is not registered has no `spec` to say so."""
    return isinstance(env, TimeLimit) or (isinstance(env, Wrapper) and _timed(env.env))


def _settings(config: Mapping[str, Any]) -> Settings:
    budget = config["budget"]
    for name, value in budget.items():
        least = 3 if name == "pilots" else 1
        require(f"budget.{name}", value, value >= least, f"at least {least}")
    count, cap = config["episodes"], config["max_episode_steps"]
    require("episodes", count, count is None or count >= 2, "at least 2")
    require("max_episode_steps", cap, cap >= 1, "at least 1")
    for key, known in (("only", VERDICTS), ("edges", ("all", "reward"))):
        if config[key] is not None and config[key] not in known:
            raise unknown(f"value of `{key}` called", config[key], known)
    testing = Budget(budget["max_pairs"], 1, 1, MOST_PROBES)
    return Settings(config["seed"], config["alpha"], config["margin"], testing)
