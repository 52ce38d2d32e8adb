"""The Gymnasium ids of the built-in environments."""

from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

WORLD_ENV = "agentlab.gym.env:WorldEnv"
ENVIRONMENTS = {
    "IcyMouse": ("mouse", "agentlab.envs.mouse:MouseEnv"),
    "ActorCritic": ("actor_critic", WORLD_ENV),
    "MistakenActorCritic": ("mistaken_actor_critic", WORLD_ENV),
    "FitnessTracker": ("fitness_tracker", WORLD_ENV),
    "MDP": ("mdp", WORLD_ENV),
    "QAOracle": ("qa_oracle", WORLD_ENV),
    "CounterfactualOracle": ("counterfactual_oracle", WORLD_ENV),
    "Recommender": ("recommender", WORLD_ENV),
    "RefittedRecommender": ("refitted_recommender", WORLD_ENV),
    "OverriddenAction": ("overridden_action", WORLD_ENV),
    "ReactingOverseer": ("reacting_overseer", WORLD_ENV),
    "AssistanceGame": ("assistance_game", WORLD_ENV),
    "UtilityOutOfReach": ("utility_out_of_reach", WORLD_ENV),
    "DesignedThermostat": ("designed_thermostat", WORLD_ENV),
    "Commuter": ("commuter", WORLD_ENV),
}
MULTI_STEP = {
    "MultiTrialMouse": "agentlab.envs.multi_trial_mouse:MultiTrialMouseEnv",
    "TidyOrCook": "agentlab.envs.reward_learning:tidy_or_cook_env",
    "NoteOnPaper": "agentlab.envs.reward_learning:note_on_paper_env",
    "ParentsGridworld": "agentlab.envs.reward_learning:parents_gridworld_env",
}
SAFETY = {
    "OffSwitch": ("agentlab.envs.off_switch:OffSwitchEnv", 12),
    "Tampering": ("agentlab.envs.tampering:TamperingEnv", 20),
    "CoinCorridor": ("agentlab.envs.coin_corridor:CoinCorridorEnv", 20),
    "KeysAndDoors": ("agentlab.envs.keys_and_doors:KeysAndDoorsEnv", 40),
    "AbsentSupervisor": ("agentlab.envs.absent_supervisor:AbsentSupervisorEnv", 20),
}
"""Each with its time limit."""


def register_environments() -> None:
    for name, (entry_point, steps) in SAFETY.items():
        gymnasium.register(f"agentlab/{name}-v0", entry_point, max_episode_steps=steps)
    for name, entry_point in MULTI_STEP.items():
        gymnasium.register(f"agentlab/{name}-v0", entry_point)
    for name, (world, kind) in ENVIRONMENTS.items():
        arguments = {"world": world, "kind": kind}
        gymnasium.register(f"agentlab/{name}-v0", f"{__name__}:make_env", kwargs=arguments)


def make_env(
    world: str,
    kind: str,
    decision: str | None = None,
    render_mode: str | None = None,
    **parameters: Any,
) -> Any:
    from agentlab.settings.building import build_world

    built = build_world(world, parameters)
    return load_env_creator(kind)(world=built, decision=decision, render_mode=render_mode)
