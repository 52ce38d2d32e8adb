"""Whether a model was trained behind `VecNormalize`, and with which statistics."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from agentlab.errors import InputError
from agentlab.policies.sb3 import inert
from agentlab.policies.sb3.checkpoint import Checkpoint
from agentlab.policies.sb3.preprocessing import NORMALISER_OPTIONS, Normaliser, Preprocessing
from agentlab.policies.sb3.zoo import STATISTICS, Zoo, statistics_beside

NO_STATISTICS = "none"
REWARDS_ONLY = Normaliser({"norm_obs": False, "norm_reward": True}, {})


def normaliser_of_zip(
    saved: Checkpoint, zoo: Zoo, given: str | None, space: spaces.Space[Any], notes: list[str]
) -> Normaliser | None:
    options = zoo.normalisation
    needed = bool(options) or was_normalised(saved.get, space)
    path = None if given else statistics_beside(saved.path, zoo)
    normaliser: Normaliser | None
    if path:
        normaliser = _beside(saved, path, needed, notes)
    elif options and (given == NO_STATISTICS or not (given or options["norm_obs"])):
        normaliser = Normaliser(options, {})
    else:
        normaliser = given_normaliser(given, needed, str(saved.path), notes)
    if normaliser and options:  # rl-zoo3 turns this off to evaluate, and may have saved it so
        return replace(
            normaliser, options={**normaliser.options, "norm_reward": options["norm_reward"]}
        )
    return normaliser


def given_normaliser(
    given: str | None, needed: bool, name: str, notes: list[str]
) -> Normaliser | None:
    """What the setting `normalize` says, for a model that has no statistics with it."""
    if given and given != NO_STATISTICS:
        return read_statistics(Path(given).expanduser())[0]
    if not needed:
        return None
    if not given:
        raise InputError(
            f"{name} was trained behind VecNormalize, and its statistics are missing: give the "
            f"file that `VecNormalize.save` wrote with --normalize, or --normalize {NO_STATISTICS} "
            "if only rewards were normalised"
        )
    notes.append(
        "Retraining normalises only rewards, with VecNormalize's default discount and clipping: "
        "for others, give its file with --normalize."
    )
    return REWARDS_ONLY


def _beside(saved: Checkpoint, path: Path, needed: bool, notes: list[str]) -> Normaliser | None:
    if not (needed or "learning_starts" in saved.data):
        return None
    normaliser, last = read_statistics(path)
    # A file that merely lies in the same folder may be another model's.
    named = path.name in [f"{saved.path.stem}_{name}" for name in STATISTICS]
    ours = needed or named or data_equivalence(last, saved.get("_last_original_obs"))
    notes.append(
        f"It is normalised by the statistics in {path.name}."
        if ours
        else f"{path.name} lies beside it, and was not used: if it is its own, give --normalize."
    )
    return normaliser if ours else None


def was_normalised(get: Callable[[str], Any], space: spaces.Space[Any]) -> bool:
    """Whether a model's last observations show that it was trained behind a `VecNormalize`."""
    if get("_last_original_obs") is None:
        return False
    if get("learning_starts") is None:
        return True
    # Off-policy algorithms always keep both, so only an impossible observation is a sign.
    seen = get("_last_obs")
    if not isinstance(space, spaces.Box) or np.shape(seen)[1:] != space.shape:
        return False
    raw_fits, fits = (
        bool(((space.low - 1e-4 <= x) & (x <= space.high + 1e-4)).all())
        for x in (get("_last_original_obs"), seen)
    )
    return raw_fits and not fits


def check_statistics(preprocessing: Preprocessing, env: str) -> None:
    """Statistics of another shape could broadcast, and go unnoticed."""
    seen, normaliser = preprocessing.space.sample(), preprocessing.normaliser
    parts = seen if isinstance(seen, dict) else {None: seen}
    for key, (mean, _) in (normaliser.moments if normaliser else {}).items():
        if key not in parts or mean.size / np.size(parts[key]) not in (1, preprocessing.frames):
            raise InputError(
                f"the normalisation statistics do not fit the observations of {env}: give "
                "this model's own with --normalize"
            )


def read_statistics(path: Path) -> tuple[Normaliser, Any]:
    """The normaliser, and the last observation that it saw."""
    try:
        saved = inert.loads(path.read_bytes())
        normaliser = Normaliser.of(saved, inert.field)
        numbers: list[Any] = [
            *map(normaliser.options.get, NORMALISER_OPTIONS),
            *normaliser.moments.values(),
        ]
        if not all(np.isfinite(number).all() for number in numbers):
            raise ValueError("it holds numbers that are not finite")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception:
        raise InputError(
            f"{path} holds no statistics: give the file that `VecNormalize.save` wrote"
        ) from None
    return normaliser, inert.field(saved, "old_obs")
