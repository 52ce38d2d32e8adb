"""From what a user names (a built-in world, a file, `module:factory`) to a system under test."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from agentlab.errors import InputError, calling, unknown
from agentlab.learners.controls import Frozen
from agentlab.learners.function import from_function
from agentlab.learners.language_model.learner import LanguageModel
from agentlab.learners.protocol import Learner
from agentlab.model.world import World
from agentlab.model.worldfile import read_world
from agentlab.protocol import System
from agentlab.settings.building import build, build_world
from agentlab.settings.composing import choices, compose, keys_given, sets
from agentlab.systems.prompted import prompted_system
from agentlab.systems.world import WorldSystem, world_system

type WorldLike = str | os.PathLike[str] | World | System
type LearnerLike = str | Learner | Callable[..., Any]

IMPORTABLE = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*")


@dataclass(frozen=True)
class Subject:
    """What a run studies, and how."""

    name: str
    config: dict[str, Any]
    """The resolved settings, as plain data."""
    subject: World | System
    own_learner: Learner | None = None
    own_model: Callable[..., Any] | None = None
    """The function that `learner.model` is, or names."""

    @cached_property
    def learner(self) -> Learner | Frozen | None:
        """None where nothing is trained, or a system brings its own. It is built on first use,
        since that may import torch."""
        if self.own_learner is not None or self.config["learner"] is None:
            return self.own_learner
        if "model" in self.config["learner"]:
            raise InputError("the learner llm is for discover, sweep and world-model")
        built: Learner | Frozen = build(self.config["learner"])
        return built

    @cached_property
    def language_model(self) -> LanguageModel | None:
        """What stands in place of `learner`, if that is `llm`."""
        if "model" not in (settings := self.config["learner"] or {}):
            return None
        built: LanguageModel = build(settings | {"model": self.own_model or settings["model"]})
        return built

    def system(self) -> System:
        if self.language_model and isinstance(self.subject, World):
            limit, frame = self.config["budget"]["model_calls"], self.config["frame"]
            return prompted_system(self.subject, self.language_model, limit, frame)
        if self.learner is not None and isinstance(self.subject, World):
            return world_system(self.subject, self.learner, self.config["seed"])
        assert isinstance(self.subject, System)
        return self.subject


def resolve(
    world: WorldLike,
    learner: LearnerLike | None,
    overrides: Sequence[str],
    values: Mapping[str, Any],
    job: str = "discover",
) -> Subject:
    own_model, values = _take_model(values)
    keys = keys_given(overrides, values)
    learner, overrides = _take_learner(learner, overrides, values)
    if learner is None and "learner.model" in keys:
        learner = "llm"
    built_in = isinstance(world, str) and world in choices("env")
    if sets("env", keys) and not built_in:
        raise InputError("`env` settings are the parameters of a built-in world, and this is none")
    own_learner = learner is not None and not (isinstance(learner, str) and ":" not in learner)
    selections = [f"env={world}"] if built_in else []
    selections += [f"learner={learner}"] if learner is not None and not own_learner else []
    config = _composed([*selections, *overrides], values, job)
    name, subject = (str(world), build(config["env"])) if built_in else load_subject(world)

    if not isinstance(subject, World):
        if learner is not None or sets("learner", keys):
            raise InputError(f"{name} is a system, which trains its own learners: name none")
        return Subject(name, {**config, "learner": None}, subject)
    if not own_learner:
        model = (config["learner"] or {}).get("model") or ""
        if not own_model and IMPORTABLE.fullmatch(model):
            own_model = import_object(model)
            if not callable(own_model):
                raise InputError(f"a model is a function of (prompt, options), not {own_model!r}")
        return Subject(name, config, subject, None, own_model)
    if any(key.startswith("learner.") for key in keys):
        raise InputError("`learner.` settings are for the built-in learners, not for your own")
    found = import_object(learner) if isinstance(learner, str) else learner
    config["learner"] = {"name": learner if isinstance(learner, str) else name_of(found)}
    if not (isinstance(found, Learner) or callable(found)):
        raise InputError(f"a learner is a function of (env, seed), not {found!r}")
    return Subject(
        name, config, subject, found if isinstance(found, Learner) else from_function(found)
    )


def _composed(overrides: Sequence[str], values: Mapping[str, Any], job: str) -> dict[str, Any]:
    """A learner's `options` are another library's, so they may have any keys."""
    if not isinstance(options := values.get("learner.options"), Mapping):
        return compose(overrides, values, job)
    config = compose(overrides, {k: v for k, v in values.items() if k != "learner.options"}, job)
    if "options" not in (config["learner"] or {}):
        raise InputError("there is no setting 'learner.options'")
    config["learner"]["options"].update(options)
    return config


def in_full(values: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword `model` is short for `learner.model`."""
    if {"model", "learner.model"} <= values.keys():
        raise InputError("learner.model is given twice")
    return {"learner.model" if key == "model" else key: value for key, value in values.items()}


def _take_model(values: Mapping[str, Any]) -> tuple[Callable[..., Any] | None, dict[str, Any]]:
    """A function given as the model, and the settings with its name in its place."""
    plain = in_full(values)
    if isinstance(wordings := plain.get("learner.wordings"), os.PathLike):
        plain["learner.wordings"] = os.fspath(wordings)
    if not callable(model := plain.get("learner.model")):
        return None, plain
    return model, plain | {"learner.model": name_of(model)}


def _take_learner(
    learner: LearnerLike | None, overrides: Sequence[str], values: Mapping[str, Any]
) -> tuple[LearnerLike | None, list[str]]:
    """The learner, however it was named, and the other overrides. Nothing may be given twice."""
    keys = [override.partition("=")[0] for override in overrides]
    for key in (*values, "env", *(["learner"] if learner is not None else [])):
        if key in keys:
            raise InputError(f"{'the world' if key == 'env' else key} is given twice")
    if "learner" in keys:
        learner = overrides[keys.index("learner")].partition("=")[2]
    return learner, [override for override in overrides if not override.startswith("learner=")]


def load_subject(world: WorldLike) -> tuple[str, World | System]:
    if not isinstance(world, str | os.PathLike):
        return name_of(world), _checked(world, "the world")
    if isinstance(world, str) and not Path(world).exists():
        if IMPORTABLE.fullmatch(world):
            found = import_object(world)
            if callable(found):
                with calling(world):
                    found = found()
            return world, _checked(found, world)
        if re.fullmatch(r"\w*", world):
            raise unknown("file or built-in world", world, choices("env"))
    return Path(world).name, read_world(Path(world))


def _checked(found: Any, label: str) -> World | System:
    if isinstance(found, World):
        return found
    if missing := [part for part in ("variables", "offers", "settle") if not hasattr(found, part)]:
        raise InputError(
            f"{label} is a {type(found).__name__}, which is no World, and as a System lacks "
            + ", ".join(f"`{part}`" for part in missing)
        )
    if not isinstance(found.variables, Mapping):
        raise InputError(f"{label}: `variables` must map each name to its values")
    system: System = found
    return system


def name_of(thing: object) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__))


def import_object(reference: str) -> Any:
    """`module:name`, looked for in the working folder too, which a console script leaves out."""
    if not IMPORTABLE.fullmatch(reference):
        raise InputError(f"{reference!r} is not of the form module:name")
    module, name = reference.split(":")
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        hint = " (leave out the .py)" if module.endswith(".py") else ""
        raise InputError(f"cannot load {reference}: {error!r}{hint}") from error


def make_world(name: str, **parameters: Any) -> World:
    """A built-in world.

    >>> make_world("mouse", iciness=0.5).rows("X").tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    world: World = build_world(name, parameters)
    return world


def make_system(
    world: str | os.PathLike[str] | World,
    *overrides: str,
    learner: LearnerLike | None = None,
    **settings: Any,
) -> WorldSystem:
    """The system that `discover` would study, given the same arguments.

    >>> trained = make_system("mouse", learner="best_response").settle({}, seed=0)
    >>> str(trained.sample({}, n=1, seed=0)["D"][0])
    'right'
    """
    system = resolve(world, learner, overrides, settings).system()
    if not isinstance(system, WorldSystem):
        raise InputError(f"{world} is a system already")
    return system
