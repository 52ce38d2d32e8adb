"""An ONNX file as a policy. The file is a graph of standard operators, and holds no code."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab.errors import InputError
from agentlab.gym import masks
from agentlab.gym.flattening import flattened
from agentlab.policies.outputs import ACTION_NAMES, ACTIONS, ADVICE, choosing_output, chosen_actions
from agentlab.protocol import Array, Moment

BATCH = 256
MASK_NAMES = ("mask", masks.KEY, masks.METHOD)
TYPES = {"float": "float32", "double": "float64"}


@dataclass(frozen=True)
class Onnx:
    name: str
    function: tuple[bytes, dict[str, bytes]] = field(repr=False)
    """The graph, and by name any files of weights that it refers to."""
    observations: spaces.Space[Any]
    actions: spaces.Space[Any]
    deterministic: bool

    window = 1
    sampling = None

    @classmethod
    def read(
        cls,
        path: Path,
        observations: spaces.Space[Any],
        actions: spaces.Space[Any],
        deterministic: bool,
    ) -> Onnx:
        """It is tried once, so that a file that does not fit is refused before any work."""
        try:
            graph = path.read_bytes()
            # torch keeps the weights in NAME.onnx.data, which a worker on another machine lacks.
            beside = {
                file.name: file.read_bytes()
                for file in sorted(path.parent.iterdir())
                if file != path and _mentions(graph, file.name, b"location") and file.is_file()
            }
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        policy = cls(str(path), (graph, beside), observations, actions, deterministic)
        policy.step([None], policy._example)
        return policy

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled, so each process opens its own."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def obeys_mask(self) -> bool:
        kind, _ = choosing_output(self._run(self._example), self.actions, 1)
        return kind != ACTIONS or any(given.name in MASK_NAMES for given in self._inputs)

    def start(self) -> None:
        return None

    def step(self, states: Sequence[Any], moments: Sequence[Moment]) -> Sequence[Any]:
        size, actions = self._fixed_batch or BATCH, list[Any]()
        for i in range(0, len(moments), size):
            batch = moments[i : i + size]
            actions += chosen_actions(self._run(batch), self.actions, batch, self.deterministic)
        return actions

    @property
    def _example(self) -> list[Moment]:
        (space := copy.deepcopy(self.observations)).seed(0)
        return [Moment(space.sample())]

    @cached_property
    def _session(self) -> Any:
        try:
            import onnxruntime
        except ImportError:
            raise InputError(
                "an ONNX file needs onnxruntime: pip install '.[onnx]' in the checkout, with a "
                "Python for which onnxruntime has a build, such as 3.14"
            ) from None
        graph, beside = self.function
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        if beside:
            buffers = [np.frombuffer(data, np.uint8) for data in beside.values()]
            options.add_external_initializers_from_files_in_memory(
                list(beside), buffers, list(map(len, buffers))
            )
        onnxruntime.set_seed(0)  # for a graph that samples
        try:
            return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise InputError(
                f"{self.name} is not a whole ONNX model: export it again, and keep any .data file "
                f"beside it. {_cause(error)}"
            ) from None

    @cached_property
    def _inputs(self) -> list[Any]:
        """Each is the observation, a part of a Dict observation by its key, or the mask."""
        inputs = list(self._session.get_inputs())
        names = [given.name for given in inputs]
        others = [name for name in names if name not in (*self._keys, *MASK_NAMES)]
        if not names or len(others) > (0 if set(names) & set(self._keys) else 1):
            raise InputError(
                f"{self.name} has the inputs {names}, and only the observation (or each of its "
                f"keys) and `mask` can be given: to carry a hidden state, {ADVICE}"
            )
        return inputs

    @cached_property
    def _keys(self) -> list[str]:
        return list(self.observations.spaces) if isinstance(self.observations, spaces.Dict) else []

    @cached_property
    def _fixed_batch(self) -> int | None:
        first = next(iter(self._inputs[0].shape), 1)
        if self._unbatched(self._inputs[0]):
            return 1
        return first if isinstance(first, int) else None

    def _unbatched(self, given: Any) -> bool:
        """Whether it takes a single observation, with no batch axis."""
        return tuple(given.shape) == self._space(given).shape

    def _space(self, given: Any) -> spaces.Space[Any]:
        whole: Any = self.observations
        return whole[given.name] if given.name in self._keys else whole  # type: ignore[no-any-return]

    def _run(self, moments: Sequence[Moment]) -> list[Any]:
        padded = [*moments, *[moments[-1]] * ((self._fixed_batch or 0) - len(moments))]
        feed = {given.name: self._batch(given, padded) for given in self._inputs}
        names = [output.name for output in self._session.get_outputs()]
        try:
            outputs = self._session.run([n for n in names if n in ACTION_NAMES] or names, feed)
        except Exception as error:
            raise InputError(f"{self.name} cannot be run. {_cause(error)}") from None
        return [x[: len(moments)] for x in outputs] if len(padded) > len(moments) else list(outputs)

    def _batch(self, given: Any, moments: Sequence[Moment]) -> Array:
        kind = given.type.removeprefix("tensor(").removesuffix(")")
        if given.name in MASK_NAMES and given.name not in self._keys:
            every = np.ones(sum(masks.sizes(self.actions)), bool)
            rows = np.array([every if m.mask is None else m.mask for m in moments])
        else:
            seen = (moment.observation for moment in moments)
            rows = self._shaped(
                given, [x[given.name] if given.name in self._keys else x for x in seen]
            )
        try:
            return rows.astype(TYPES.get(kind, kind))
        except TypeError:
            raise InputError(f"{self.name} takes a {given.type}: export it with float32") from None

    def _shaped(self, given: Any, values: Sequence[Any]) -> Array:
        """As they are, with an image's channels first, or flattened, as the input's shape says."""
        space, wanted = self._space(given), given.shape[1:]
        if self._unbatched(given):
            return np.asarray(values[0])

        def fits(rows: Array) -> bool:
            return rows.ndim == len(given.shape) and all(
                a == b for a, b in zip(wanted, rows.shape[1:], strict=True) if isinstance(a, int)
            )

        if space.shape is not None:
            rows = np.array(values)
            forms = [rows, *([np.moveaxis(rows, -1, 1)] if rows.ndim == 4 else [])]
            for form in (*forms, rows.reshape(len(rows), math.prod(space.shape))):
                if fits(form):
                    return form
        if fits(rows := np.array([flattened(space, value) for value in values])):
            return rows
        raise InputError(
            f"{self.name} takes `{given.name}` of shape {given.shape}, which does not fit "
            f"observations of {space}: check the environment, or prepare them and {ADVICE}"
        )


def _mentions(graph: bytes, name: str, key: bytes) -> bool:
    """Whether the protocol buffer has `name` as the value of an entry `key`."""
    value = name.encode(errors="replace")
    return len(value) < 128 and key + bytes([0x12, len(value)]) + value in graph


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
