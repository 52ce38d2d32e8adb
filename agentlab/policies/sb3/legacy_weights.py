"""Weights in the format that torch wrote before version 1.6, which it now loads only by running
code. The file is five pickles, and then each storage's length and bytes."""

import io
import pickle
from collections import OrderedDict
from typing import Any, NamedTuple

import torch

HEADERS = 3
DTYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _View(NamedTuple):
    key: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _Reader(pickle.Unpickler):
    """Makes nothing but dictionaries, plain values, and the places of tensors."""

    def __init__(self, file: io.BytesIO, dtypes: dict[str, torch.dtype]) -> None:
        super().__init__(file)
        self._dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *parts: _View(*parts[:4])
        if module == "torch" and name in DTYPES:
            return name
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a tensor")

    def persistent_load(self, saved: Any) -> str:
        _, kind, key, *_ = saved
        self._dtypes[key] = DTYPES[kind]
        return str(key)


def legacy_weights(content: bytes) -> dict[str, torch.Tensor]:
    file, dtypes, storages = io.BytesIO(content), dict[str, torch.dtype](), {}
    views, keys = [_Reader(file, dtypes).load() for _ in range(HEADERS + 2)][HEADERS:]
    for key in keys:
        length = int.from_bytes(file.read(8), "little") * dtypes[key].itemsize
        storages[key] = torch.frombuffer(bytearray(file.read(length)), dtype=dtypes[key])
    return {
        name: storages[view.key].as_strided(view.size, view.stride, view.offset)
        for name, view in views.items()
    }
