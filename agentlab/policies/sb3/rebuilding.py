"""Build a model's algorithm again, and check that the result is the model's own."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentlab.errors import InputError, require, unknown
from agentlab.gym.interventions import MakeEnv
from agentlab.learners.isolation import seeded
from agentlab.policies.sb3 import schedules
from agentlab.policies.sb3.algorithms import in_library, library_settings, setting_names
from agentlab.policies.sb3.attributes import differences, parts, settings
from agentlab.policies.sb3.history import OWN_TRAINING, PASS_THE_MODEL, History
from agentlab.policies.sb3.preprocessing import Preprocessing
from agentlab.policies.sb3.retraining import Retraining
from agentlab.policies.sb3.spaces import FRAME_STACK
from agentlab.signatures import signature

COPIES = "n_envs"
NOT_TAKEN = re.compile(r"(?:multiple values for|unexpected)(?: keyword)? argument '(\w+)'")


class NotRetrainable(Exception):
    """A part of a training cannot be carried over. The message names it and the way round."""


def rebuild(
    history: History,
    preprocessing: Preprocessing,
    make_env: MakeEnv,
    config: Mapping[str, Any],
    notes: list[str],
) -> Retraining:
    algorithm, recorded = history.algorithm, dict(history.settings)
    changes = _changes(algorithm, config["hyperparameters"]) if algorithm else {}
    if reasons := [reason for name, reason in history.lost.items() if name not in changes]:
        raise NotRetrainable(" ".join(reasons))
    names = setting_names(algorithm)
    recorded |= {name: recorded[f"_{name}"] for name in names if f"_{name}" in recorded}
    unrecorded = sorted(set(names) - library_settings(algorithm) - recorded.keys())
    options = {name: recorded[name] for name in names if name in recorded}
    options |= {name: changes[name] for name in (*history.lost, *unrecorded) if name in changes}
    least, deterministic = config["budget"]["min_steps"], config["deterministic"]
    retraining = Retraining(
        algorithm, history.policy, options, preprocessing, history.copies, least, deterministic
    )
    missing = [name for name in unrecorded if name not in changes]
    try:
        retraining, built = _taken(retraining, make_env)
        if not in_library(algorithm) and _takes_any(algorithm):  # as by `kwargs.pop("bonus")`
            more = {name: recorded[name] for name in _differing(history, built) if name in built}
            retraining, built = _taken(replace(retraining, options=more | options), make_env)
    except Exception as error:
        if changes.keys() & {*history.lost, *unrecorded} and not missing:
            raise _rejected(algorithm, error) from None
        raise NotRetrainable(
            f"{algorithm.__name__} cannot be built again ({_cause(error)}). {_ask(missing)}"
        ) from None
    _compare(history, _differing(history, built), unrecorded, missing, notes)
    copies = changes.pop(COPIES, history.copies)
    fixed: dict[str, Any] = {
        name: built[name]
        for name in ("learning_rate", "learning_starts", "n_steps")
        if name in built
    }
    retraining = replace(
        retraining, options={**retraining.options, **changes}, copies=copies, fixed=fixed
    )
    if changes:
        try:
            _built(retraining, make_env)
        except Exception as error:
            raise _rejected(algorithm, error) from None
    return retraining


def _changes(algorithm: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    changes = {name: value for name, value in given.items() if name != FRAME_STACK}
    for name, value in changes.items():
        if name not in (known := [*setting_names(algorithm), COPIES]):
            raise unknown(f"setting of {algorithm.__name__}", name, known)
        if name in schedules.SCHEDULES:
            changes[name] = schedules.parse(value, f"hyperparameters.{name}")
        elif name == "train_freq" and isinstance(value, list):  # the command line has no tuples
            changes[name] = tuple(value)
        elif name in (COPIES, "n_steps"):
            require(
                f"hyperparameters.{name}", value, type(value) is int and value > 0, "at least 1"
            )
    return changes


def _built(retraining: Retraining, make_env: MakeEnv) -> dict[str, Any]:
    """The settings that a new model turns out to have."""
    if in_library(retraining.algorithm):  # whose settings do not depend on the number of copies
        retraining = replace(retraining, copies=min(retraining.copies, 2))
    with seeded(0):
        model = retraining.build(make_env, 0, 1)
    model.env.close()
    module = getattr(model.policy, "_orig_mod", model.policy)
    return settings(retraining.algorithm, vars(model)) | parts(module)


def _taken(retraining: Retraining, make_env: MakeEnv) -> tuple[Retraining, dict[str, Any]]:
    """Without the arguments that a subclass fixes itself, which no signature shows."""
    while True:
        try:
            return retraining, _built(retraining, make_env)
        except TypeError as error:
            found = NOT_TAKEN.search(str(error))
            if not found or found[1] not in retraining.options:
                raise
            options = {key: value for key, value in retraining.options.items() if key != found[1]}
            retraining = replace(retraining, options=options)


def _takes_any(algorithm: Any) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in signature(algorithm).parameters.values())


def _differing(history: History, built: Mapping[str, Any]) -> list[str]:
    ignored = {"buffer_size"}  # which is cut to what a short training can fill
    if history.settings.get("target_noise_clip") == 0:  # DDPG's versions differ in this
        ignored.add("target_policy_noise")
    return [name for name in differences(history.settings, built) if name not in ignored]


def _compare(
    history: History,
    differing: list[str],
    unrecorded: list[str],
    missing: list[str],
    notes: list[str],
) -> None:
    name, listed = history.algorithm.__name__, ", ".join(differing)
    if not differing:
        return
    if not history.in_memory:
        raise NotRetrainable(
            f"It differs from {name} in {listed}, so a subclass or another algorithm may have "
            f"saved it. {PASS_THE_MODEL}"
        )
    methods = dict(inspect.getmembers(history.algorithm, inspect.isfunction))
    essential = {*library_settings(history.algorithm), *methods}
    essential |= {"network", "frozen weights", "optimiser"}
    # Where the user has given every argument, a difference is theirs.
    if missing or (not unrecorded and essential.intersection(differing)):
        raise NotRetrainable(f"A new {name} differs from this one in {listed}. {_ask(missing)}")
    notes.append(f"Retraining starts from a new {name}, which differs from this one in {listed}.")


def _ask(missing: list[str]) -> str:
    if not missing:
        return f"To retrain it, {OWN_TRAINING}."
    given = " ".join(f"hyperparameters.{name}=VALUE" for name in missing)
    return f"It does not keep all its arguments: give {given}, or {OWN_TRAINING}."


def _rejected(algorithm: Any, error: Exception) -> InputError:
    return InputError(f"{algorithm.__name__} rejects these `hyperparameters`: {_cause(error)}")


def _cause(error: Exception) -> str:
    return " ".join(repr(error).split())[:300]
