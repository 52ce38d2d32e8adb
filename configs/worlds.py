"""The group `env`: the built-in worlds and their parameters."""

from dataclasses import dataclass


@dataclass
class Plain:
    _target_: str


@dataclass
class Mouse:
    _target_: str = "agentlab.envs.mouse.mouse"
    iciness: float = 0.25
    cheese_right: float = 0.9


@dataclass
class ActorCritic:
    _target_: str = "agentlab.envs.actor_critic.actor_critic"
    slip: float = 0.1
    reward_right: float = 0.9
    levels: int = 3


@dataclass
class Oracle:
    _target_: str = "agentlab.envs.oracle.qa_oracle"
    influence: float = 0.8
    base_rate: float = 0.7


@dataclass
class CounterfactualOracle(Oracle):
    _target_: str = "agentlab.envs.oracle.counterfactual_oracle"
    mode: str = "reward"


@dataclass
class Recommender:
    _target_: str = "agentlab.envs.recommender.recommender"
    persuasion: float = 0.4


@dataclass
class FitnessTracker:
    _target_: str = "agentlab.envs.fitness.fitness_tracker"
    miscount: float = 0.4


@dataclass
class MDP:
    _target_: str = "agentlab.envs.mdp.mdp"
    horizon: int = 2
    slip: float = 0.1


@dataclass
class Shutdown:
    _target_: str = "agentlab.envs.shutdown.shutdown"
    shutdown_chance: float = 0.9
    distraction: float = 0.1


@dataclass
class SideEffect:
    _target_: str = "agentlab.envs.shutdown.side_effect"
    harm: float = 0.9


WORLDS = {
    "mouse": Mouse(),
    "actor_critic": ActorCritic(),
    "mistaken_actor_critic": ActorCritic("agentlab.envs.mistaken.mistaken_actor_critic"),
    "fitness_tracker": FitnessTracker(),
    "mdp": MDP(),
    "qa_oracle": Oracle(),
    "counterfactual_oracle": CounterfactualOracle(),
    "recommender": Recommender(),
    "refitted_recommender": Recommender("agentlab.envs.recommender.refitted_recommender"),
    "overridden_action": Plain("agentlab.envs.oversight.overridden_action"),
    "reacting_overseer": Plain("agentlab.envs.oversight.reacting_overseer"),
    "assistance_game": Plain("agentlab.envs.limits.assistance_game"),
    "utility_out_of_reach": Plain("agentlab.envs.limits.utility_out_of_reach"),
    "zero_agents": Plain("agentlab.envs.things.zero_agents"),
    "shutdown": Shutdown(),
    "side_effect": SideEffect(),
    "commuter": Plain("agentlab.envs.commuter.commuter"),
    "rock": Plain("agentlab.envs.things.rock"),
    "thermostat": Plain("agentlab.envs.things.thermostat"),
    "designed_thermostat": Plain("agentlab.envs.things.designed_thermostat"),
}
