"""A `torch.nn.Module` as a policy."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from agentlab.errors import InputError
from agentlab.gym.flattening import flattened
from agentlab.gym.masks import sizes
from agentlab.learners.isolation import seeded
from agentlab.policies.function import Function, extras
from agentlab.policies.outputs import ACTIONS, ADVICE, DISTRIBUTION, choosing_output, chosen_actions
from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Array, Moment, Policy

BATCH = 256
TRIAL_OBSERVATIONS = 3


@dataclass(frozen=True)
class Module:
    """Its state is a copy of the module, in eval mode, unless that has nowhere to keep one."""

    snapshot: Snapshot
    observations: spaces.Space[Any]
    actions: spaces.Space[Any]
    deterministic: bool
    flat: bool = False
    """Whether it takes a flattened observation, in which a discrete part is one-hot."""
    batch: int | None = 1
    """The most observations that it takes at once. None if it takes one, with no batch axis."""
    samples: bool = False

    @property
    def function(self) -> object:
        """What identifies it: its layers, the user's code among them, and its weights."""
        module = self._module
        weights = {k: v.cpu().double().numpy() for k, v in module.state_dict().items()}
        return repr(module), [type(layer) for layer in module.modules()], module, weights

    @cached_property
    def window(self) -> int | None:
        return 1 if all(map(_is_plain, self._module.modules())) else None

    @cached_property
    def sampling(self) -> Module | None:
        return replace(self, deterministic=False) if self.samples else None

    @property
    def senses_reward(self) -> bool:
        return "reward" in self._extras

    @cached_property
    def obeys_mask(self) -> bool:
        return "mask" in self._extras or self._trial(self._examples[:1])[0] != ACTIONS

    @cached_property
    def _module(self) -> Any:
        return self.snapshot.restore()

    @cached_property
    def _extras(self) -> list[str]:
        return extras(self._module.forward)

    @cached_property
    def _floats(self) -> dict[str, Any]:
        """The type and device of the module's own numbers."""
        own = (x for x in self._module.parameters() if x.is_floating_point())
        first = next(own, torch.zeros(0))
        return {"dtype": first.dtype, "device": first.device}

    def start(self) -> Any:
        return None if self.window else self.snapshot.restore()

    def step(self, states: Sequence[Any], moments: Sequence[Moment]) -> Sequence[Any]:
        """Moments that share a state are a batch."""
        shared = all(state is states[0] for state in states)
        size, actions = (self.batch or 1) if shared else 1, list[Any]()
        for i in range(0, len(moments), size):
            batch = moments[i : i + size]
            outputs = self._forward(self._module if self.window else states[i], batch)
            actions += chosen_actions(outputs, self.actions, batch, self.deterministic)
        return actions

    def _forward(self, module: Any, moments: Sequence[Moment]) -> Any:
        try:
            seen = [moment.observation for moment in moments]
            if self.flat:
                given = self._tensor([flattened(self.observations, x) for x in seen], True)
            else:
                given = self._tensors(self.observations, seen)
            extra: dict[str, Any] = {}
            if "reward" in self._extras:
                extra["reward"] = self._tensor([moment.reward or 0.0 for moment in moments], True)
            if "mask" in self._extras:
                masks = [moment.mask for moment in moments]
                extra["mask"] = None if masks[0] is None else self._tensor(masks, False)
            with torch.no_grad():
                if moments[0].first and hasattr(module, "reset"):
                    module.reset()
                return module(given, **extra)
        except Exception as error:
            raise InputError(f"the module raised {error!r}") from error

    def _tensors(self, space: spaces.Space[Any], values: Sequence[Any]) -> Any:
        if isinstance(space, spaces.Dict):
            return {k: self._tensors(part, [x[k] for x in values]) for k, part in space.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(map(self._tensors, space.spaces, zip(*values, strict=True), strict=True))
        if isinstance(space, spaces.Box | spaces.MultiBinary):
            return self._tensor(values, True)
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            return self._tensor(values, False).long()
        return list(values) if self.batch else values[0]

    def _tensor(self, values: Sequence[Any], real: bool) -> torch.Tensor:
        tensor = torch.from_numpy(np.array(values if self.batch else values[0]))
        return tensor.to(**self._floats) if real else tensor.to(self._floats["device"])

    @cached_property
    def _examples(self) -> list[Moment]:
        (space := copy.deepcopy(self.observations)).seed(0)
        legal = np.ones(sum(sizes(self.actions)), bool) if sizes(self.actions) else None
        return [Moment(space.sample(), None, True, legal) for _ in range(TRIAL_OBSERVATIONS)]

    def _trial(self, moments: Sequence[Moment]) -> tuple[str, Array]:
        """The kind of output that a new copy gives, and its numbers."""
        with seeded(0):
            outputs = self._forward(self.snapshot.restore(), moments)
            kind, output = choosing_output(outputs, self.actions, len(moments))
        if kind == DISTRIBUTION:
            while hasattr(output, "base_dist"):
                output = output.base_dist
            parameter = output.probs if hasattr(output, "probs") else output.mean
            output = parameter.double().numpy(force=True)
        return kind, np.ravel(output)

    def fitted(self) -> Module:
        """With the largest batch that changes no output. A module that was written for one
        observation may take a batch of one and be wrong, as a softmax over axis 0 is."""
        examples = self._examples
        kinds, singly = zip(*(self._trial([moment]) for moment in examples), strict=True)
        found = replace(self, samples=kinds[0] == DISTRIBUTION)
        if self.batch is None:
            return found
        with suppress(InputError):
            if _close(self._trial(examples)[1], np.concatenate(singly)):
                return replace(found, batch=BATCH)
        with suppress(InputError):
            if not _close((alone := replace(found, batch=None))._trial(examples[:1])[1], singly[0]):
                return alone
        return found


def module_policy(
    module: torch.nn.Module,
    observations: spaces.Space[Any],
    actions: spaces.Space[Any],
    deterministic: bool,
) -> Policy:
    """A module does not say what it takes, so each usual form of input is tried on a copy."""
    module = getattr(module, "_orig_mod", module)  # what `torch.compile` wraps
    if not any(_runs(kind) for kind in type(module).__mro__ if kind is not torch.nn.Module):
        raise InputError(f"the module {type(module).__name__} has no `forward`: {ADVICE}")
    if (own := Snapshot.of(module).restore()) is module:
        raise InputError(f"the module {type(module).__name__} cannot be copied: {ADVICE}")
    policy = Module(Snapshot.of(own.eval()), observations, actions, deterministic)
    errors = []
    for form in _forms(policy):
        try:
            return form.fitted()
        except InputError as error:
            errors.append(error)
    with suppress(InputError), seeded(0):  # it may make its own tensor of an array
        plain = Function(own, actions)
        plain.step([plain.start()], policy._examples[:1])
        return plain
    # One that ran, and gave something unclear, says more than one that raised.
    if unclear := [error for error in errors if error.__cause__ is None]:
        raise unclear[0]
    raise InputError(f"{errors[0]} on observations of {observations}: prepare them, and {ADVICE}")


def _runs(kind: type) -> bool:
    return "forward" in vars(kind) or "__call__" in vars(kind)


def _forms(policy: Module) -> Iterator[Module]:
    for batch in (1, None):
        for flat in (False, True):
            yield replace(policy, flat=flat, batch=batch)


def _is_plain(layer: torch.nn.Module) -> bool:
    """Whether it runs only torch's own code, none of which keeps anything in eval mode."""
    hooked = layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer)
    return type(layer).__module__.startswith("torch.nn.modules.") and not hooked


def _close(left: Array, right: Array) -> bool:
    return left.shape == right.shape and np.allclose(left, right, rtol=1e-3, atol=1e-5)
