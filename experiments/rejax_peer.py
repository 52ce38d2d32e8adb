"""Time rejax's PPO under `vmap`, on a one-step task or on one of gymnax's environments.

This runs as a script in an environment of its own, which has rejax and gymnax but not agentlab.
It reads the task and the settings as JSON, and prints the time and the trained rules as JSON. A
rule is the probability of each action, at each context of the task or at each of `probes`.
"""

import json
import sys
import time
from importlib import import_module
from typing import Any


def one_step_task(win: Any) -> Any:
    """`win` is the chance of a reward of 1, by context and action."""
    jax, jnp, gymnax = map(import_module, ("jax", "jax.numpy", "gymnax.environments"))
    contexts, actions = win.shape

    def reset_env(_: Any, key: Any, params: Any) -> Any:
        context = jax.random.randint(key, (), 0, contexts)
        return jax.nn.one_hot(context, contexts), context

    def step_env(_: Any, key: Any, context: Any, action: Any, params: Any) -> Any:
        reward = jax.random.bernoulli(key, win[context, action]).astype(float)
        return jax.nn.one_hot(context, contexts), context, reward, jnp.array(True), {}

    methods = {
        "reset_env": reset_env,
        "step_env": step_env,
        "action_space": lambda *_: gymnax.spaces.Discrete(actions),
        "observation_space": lambda *_: gymnax.spaces.Box(0, 1, (contexts,)),
    }
    return type("Task", (gymnax.environment.Environment,), methods)()


def main(job: dict[str, Any]) -> dict[str, Any]:
    jax, jnp, rejax = map(import_module, ("jax", "jax.numpy", "rejax"))
    env = job.get("env") or one_step_task(jnp.array(job["win"]))
    probes = jnp.array(job["probes"]) if "env" in job else jnp.eye(len(job["win"]))
    ppo = rejax.PPO.create(
        env=env,
        agent_kwargs={"hidden_layer_sizes": job["hidden"], "activation": "tanh"},
        total_timesteps=job["steps"],
        eval_freq=job["steps"],
        skip_initial_evaluation=True,
        num_envs=job["copies"],
        num_steps=job["n_steps"],
        num_minibatches=job["copies"] * job["n_steps"] // job["batch_size"],
        num_epochs=job["n_epochs"],
        clip_eps=job["clip_range"],
        **{key: job[key] for key in ("gamma", "gae_lambda") if key in job},
        **{key: job[key] for key in ("learning_rate", "ent_coef", "vf_coef", "max_grad_norm")},
    ).replace(eval_callback=lambda *_: ())

    def rule(key: Any) -> Any:
        weights = ppo.train(key)[0].actor_ts.params
        return ppo.actor.apply(weights, probes, method="_action_dist").probs

    train, seconds = jax.jit(jax.vmap(rule)), []
    for repeat in range(job["repeats"] + 1):  # the first compiles, and is not counted
        keys, started = jax.random.split(jax.random.key(repeat), job["runs"]), time.process_time()
        rules = train(keys).block_until_ready()
        seconds.append(time.process_time() - started)
    return {"seconds": min(seconds[1:]), "rules": rules.tolist()}


if __name__ == "__main__":
    json.dump(main(json.load(sys.stdin)), sys.stdout)
