"""From a sweep's arguments to its jobs. Every job is composed here, before any of them starts."""

import copy
import dataclasses
import importlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from agentlab.discovery.settings import Settings
from agentlab.errors import InputError, require, unknown
from agentlab.settings.audit import OPEN, VERBATIM
from agentlab.settings.composing import built_in_configs, choices, composing, parse_override

JOBS = ("discover", "audit", "world_model")
GROUPS = ("env", "learner")
MAX_JOBS = 10_000

Compose = Callable[..., Any]


@dataclass(frozen=True)
class Job:
    """One call of a public function."""

    function: str
    subject: str | Path
    """A built-in world or `module:factory`; or the path of a world file or a policy."""
    keywords: Mapping[str, Any]
    columns: Mapping[str, Any]
    """The values of the swept keys."""


@dataclass(frozen=True)
class Plan:
    jobs: Sequence[Job]
    launcher: Mapping[str, Any]
    """Hydra's `hydra.launcher` node."""
    workers: int | None


def plan_sweep(
    overrides: Sequence[str],
    worlds: Sequence[Path],
    policies: Sequence[Path],
    config_dir: Path | None,
) -> Plan:
    saved = importlib.import_module("agentlab.configs.sweep").EXPERIMENTS
    _check_config_dir(config_dir, {"experiment": list(saved), **{g: choices(g) for g in GROUPS}})
    launching = [
        o for o in overrides if o.lstrip("+").startswith(("hydra/launcher", "hydra.launcher"))
    ]
    jobs: list[Job] = []
    launchers, workers = [], None
    with composing(config_dir) as compose:
        given = _axes([override for override in overrides if override not in launching])
        for experiment in given.pop("+experiment", [None]):
            known = [*saved, *_names(config_dir, "experiment")]
            if experiment and experiment[1] not in known:
                raise unknown("experiment", experiment[1], known)
            chosen = [f"+experiment={experiment[0]}"] if experiment else []
            outline = compose("agentlab_sweep", chosen + launching, return_hydra_config=True)
            launchers.append(OmegaConf.to_container(outline.hydra.launcher))
            params: Any = OmegaConf.to_container(outline.hydra.sweeper)
            axes = (
                _axes([f"{key}={value}" for key, value in (params["params"] or {}).items()]) | given
            )
            workers = _workers(axes.pop("workers", None), outline.get("workers"))
            named = {"experiment": experiment[1]} if experiment else {}
            function = (
                "audit" if policies and not worlds and outline.job == "discover" else outline.job
            )
            for kind, _ in axes.pop("job", [(function, function)]):
                if kind not in JOBS:
                    raise unknown("job", kind, JOBS)
                files = policies if kind == "audit" else worlds
                planner = _Planner(kind, compose, chosen, {"job": kind, **named}, config_dir)
                jobs += planner.jobs(axes, files)
    for files, flag, used in ((worlds, "--world", False), (policies, "--policy", True)):
        if files and not any((job.function == "audit") == used for job in jobs):
            raise InputError(f"no job of this sweep takes {flag}: set job=")
    if any(launcher != launchers[0] for launcher in launchers):
        raise InputError("these experiments name different launchers: sweep them one at a time")
    launcher: Any = launchers[0]
    return Plan(jobs, launcher, workers)


Axes = dict[str, list[Any]]
"""For each key, its values: each as written in an override, and as parsed."""


def _axes(overrides: Sequence[str]) -> Axes:
    axes: Axes = {}
    for text in overrides:
        key = text.partition("=")[0]
        if key in axes:
            raise InputError(f"{key} is given twice: list its values as {key}=a,b")
        override = parse_override(text)
        if override.is_sweep_override():
            require(key, text, override.is_discrete_sweep(), "a list or a range of values")
            written = list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1))
        else:
            written = [override.get_value_element_as_str()]
        axes[key] = [(w, parse_override(f"x={w}").value()) for w in dict.fromkeys(written)]
        require(key, text, bool(written), "given at least one value")
    return axes


def _workers(axis: Sequence[Any] | None, saved: Any) -> int | None:
    values = [saved] if axis is None else [value for _, value in axis]
    workers = values[0] if len(values) == 1 else values
    if workers is None or (isinstance(workers, int) and workers >= 1):
        return workers
    raise InputError(f"workers must be one whole number, at least 1, not {workers!r}")


@dataclass(frozen=True)
class _Planner:
    kind: str
    compose: Compose
    experiment: Sequence[str]
    columns: Mapping[str, Any]
    config_dir: Path | None
    _configs: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def _config(self, name: str, *overrides: str) -> Any:
        if (name, *overrides) not in self._configs:
            self._configs[name, *overrides] = self.compose(name, overrides)
        return self._configs[name, *overrides]

    def jobs(self, axes: Axes, files: Sequence[Path]) -> Iterator[Job]:
        axes = dict(axes)
        subjects: list[tuple[Path | None, Any]] = [(file, None) for file in files]
        if self.kind != "audit":
            subjects += [(None, env) for env in axes.pop("env", [] if files else [None])]
        elif not files:
            raise InputError("job=audit needs at least one --policy FILE")
        if (count := len(subjects) * math.prod(map(len, axes.values()))) > MAX_JOBS:
            raise InputError(f"the sweep has {count:,} jobs or more; the limit is {MAX_JOBS:,}")
        name = self._register_schema()
        for (file, env), *values in itertools.product(subjects, *axes.values()):
            chosen = ({"env": env} if env else {}) | dict(zip(axes, values, strict=True))
            yield self._job(name, file, chosen)

    def _register_schema(self) -> str:
        """The job's own schema, plus the key `job`, which a saved experiment may set."""
        importlib.import_module(f"agentlab.configs.{self.kind}")
        store, name = ConfigStore.instance(), f"agentlab_sweep_{self.kind}"
        schema: Any = OmegaConf.get_type(store.load(f"agentlab_{self.kind}.yaml").node)
        store.store(name, dataclasses.make_dataclass("Job", [("job", str, "")], bases=(schema,)))
        return name

    def _job(self, name: str, file: Path | None, chosen: Mapping[str, Any]) -> Job:
        own: dict[str, Any] = {}  # what is no config, such as a user's `module:name`
        overrides, numbers = list(self.experiment), {}
        for key, (written, value) in chosen.items():
            if self.kind == "audit" and key.lstrip("+").split(".")[0] in (*OPEN, *VERBATIM):
                own[key.lstrip("+")] = value
                continue
            if key in GROUPS and self.kind != "audit":
                if ":" in str(value):
                    own[key] = value
                    continue
                if value not in (known := [*choices(key), *_names(self.config_dir, key)]):
                    raise unknown({"env": "world"}.get(key, key), str(value), known)
            if isinstance(value, int | float) and not key.startswith("+"):
                numbers[key] = value
            else:
                overrides.append(f"{key}={written}")
        # Composing is slow, and a number chooses no config: set it afterwards, as Hydra does.
        config = copy.deepcopy(self._config(name, *overrides))
        for key, number in numbers.items():
            OmegaConf.update(config, key, number)
        composed: Any = OmegaConf.to_container(config)
        settings = {k: v for k, v in composed.items() if k not in ("job", "workers")}
        if "${" in repr(settings):
            raise InputError("a setting cannot hold an interpolation: write its value")
        if self.kind == "discover":
            Settings.of(settings)
        columns = {key.lstrip("+"): value for key, (_, value) in chosen.items()}
        if self.kind == "audit":
            assert file is not None
            columns = {**self.columns, "policy": str(file), **columns}
            return Job(self.kind, file, settings | own, columns)

        keywords = {key: value for key, value in settings.items() if key not in GROUPS}
        subject: str | Path | None = file or own.get("env")
        if subject is None:
            subject, parameters = _built_in("env", settings["env"])
            keywords |= parameters
        keywords |= self._learner(settings["learner"], own.get("learner"), chosen)
        world = str(columns.get("env", subject))
        return Job(self.kind, subject, keywords, {**self.columns, "world": world, **columns})

    def _learner(self, node: Any, own: str | None, chosen: Mapping[str, Any]) -> dict[str, Any]:
        tuned = any(key.lstrip("+").startswith("learner.") for key in chosen)
        if own and tuned:
            raise InputError(f"`learner.` settings are for the built-in learners, not for {own}")
        if own:
            return {"learner": own}
        name, parameters = _built_in("learner", node)
        usual = self._config(f"agentlab_{self.kind}").learner
        # Left unsaid where nobody said it, since a user's own system takes no learner.
        return {"learner": name, **parameters} if "learner" in chosen or node != usual else {}


def _built_in(group: str, node: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """The built-in config that `node` extends, and the node's settings by dotted key."""
    if node is None:
        raise InputError("a sweep needs a world: give env=NAME or --world FILE")
    for name, base in built_in_configs(group).items():
        if node.get("_target_") == base._target_ and node.get("name", name) == name:
            return name, _dotted(group, node)
    raise InputError(
        f"a config in {group}/ must extend a built-in one (`defaults: [{choices(group)[0]}]`) "
        f"and keep its `_target_`; for your own code, give {group}=module:name"
    )


def _dotted(prefix: str, node: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in node.items():
        if isinstance(value, Mapping) and "_target_" in value:
            settings |= _dotted(f"{prefix}.{key}", value)
        elif key not in ("_target_", "name"):
            settings[f"{prefix}.{key}"] = value
    return settings


def _names(config_dir: Path | None, group: str) -> list[str]:
    files = sorted((config_dir / group).rglob("*.yaml")) if config_dir else []
    return [f.relative_to(f"{config_dir}/{group}").with_suffix("").as_posix() for f in files]


def _check_config_dir(config_dir: Path | None, built_in: Mapping[str, Sequence[str]]) -> None:
    if config_dir and not config_dir.is_dir():
        raise InputError(f"the config folder {config_dir} does not exist")
    for group, names in built_in.items():
        for name in _names(config_dir, group):
            if name in names:
                path = f"{config_dir}/{group}/{name}.yaml"
                raise InputError(f"{path} has the name of a built-in config: rename it")
