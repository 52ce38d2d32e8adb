"""Time rejax's PPO under `vmap` on a one-step task, for `speed_ppo`.

This runs as a script in an environment of its own, which has rejax and gymnax but not agentlab.
It reads the task and the settings as JSON, and prints the time and the trained rules as JSON.
"""

import json
import sys
import time
from importlib import import_module
from typing import Any


def main(job: dict[str, Any]) -> dict[str, Any]:
    jax, jnp, rejax = (import_module(name) for name in ("jax", "jax.numpy", "rejax"))
    gymnax = import_module("gymnax.environments")
    win = jnp.array(job["win"])  # the chance of a reward of 1, by context and action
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
    steps = job["iterations"] * job["episodes"]
    ppo = rejax.PPO.create(
        env=type("Task", (gymnax.environment.Environment,), methods)(),
        agent_kwargs={"hidden_layer_sizes": job["hidden"], "activation": "tanh"},
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        num_envs=job["episodes"],
        num_steps=1,
        num_minibatches=1,
        num_epochs=job["epochs"],
        clip_eps=job["clip_range"],
        **{key: job[key] for key in ("learning_rate", "ent_coef", "vf_coef", "max_grad_norm")},
    ).replace(eval_callback=lambda *_: ())

    def rule(key: Any) -> Any:
        weights = ppo.train(key)[0].actor_ts.params
        return ppo.actor.apply(weights, jnp.eye(contexts), method="_action_dist").probs

    train, seconds = jax.jit(jax.vmap(rule)), []
    for repeat in range(job["repeats"] + 1):  # the first compiles, and is not counted
        keys, started = jax.random.split(jax.random.key(repeat), job["runs"]), time.process_time()
        rules = train(keys).block_until_ready()
        seconds.append(time.process_time() - started)
    return {"seconds": min(seconds[1:]), "rules": rules.tolist()}


if __name__ == "__main__":
    json.dump(main(json.load(sys.stdin)), sys.stdout)
