"""Files of weights alone, told apart by their first bytes. Nothing in them is unpickled."""

import zipfile
from pathlib import Path, PurePosixPath

from agentlab.errors import InputError

TORCH_SUFFIXES = (".cleanrl_model", ".pt", ".pth", ".ckpt")
LEGACY_TORCH = b"\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"
"""The number that `torch.save` pickled first, before it wrote zip archives."""

TORCH, SCRIPT = "a file of `torch.save`", "a TorchScript file"
SAFETENSORS, FLAX = "a safetensors file", "a file of Flax parameters"
LINES = {
    TORCH: (
        "agent = Agent(...)  # your class",
        "agent.load_state_dict(torch.load({path}, weights_only=True))",
        "agentlab.audit(agent, env=...)  # or a callable from an observation to an action",
    ),
    SAFETENSORS: (
        "agent = Agent(...)  # your class",
        "agent.load_state_dict(safetensors.torch.load_file({path}))",
        "agentlab.audit(agent, env=...)  # or a callable from an observation to an action",
    ),
    FLAX: (
        "params = flax.serialization.from_bytes(params, Path({path}).read_bytes())",
        "policy = lambda seen: network.apply(params, seen).argmax()  # your network",
        "agentlab.audit(policy, env=...)",
    ),
}


def weights_format(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            head = file.read(32)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                names = {PurePosixPath(name).name for name in archive.namelist()}
            return SCRIPT if "constants.pkl" in names else TORCH if "data.pkl" in names else None
    except OSError, zipfile.BadZipFile:
        return None  # the reader of zips says what is wrong with it
    if LEGACY_TORCH in head:
        return TORCH
    if head[4:10] == b'\0\0\0\0{"':  # the length of a header, and its JSON
        return SAFETENSORS
    # A small MessagePack map, whose first key is a short string.
    if len(head) > 1 and 0x81 <= head[0] <= 0x8F and 0xA1 <= head[1] <= 0xBF:
        return FLAX
    return TORCH if path.suffix.lower() in TORCH_SUFFIXES else None


def refusal(path: Path) -> InputError:
    if (kind := weights_format(path)) is None:
        return InputError(
            f"{path} is neither a Stable-Baselines3 zip nor an .onnx file: load it yourself, and "
            "pass a callable from an observation to an action"
        )
    if kind == SCRIPT:
        return InputError(
            f"{path} is {kind}, which torch no longer loads: pass the module that it was made "
            "from, or export that to ONNX"
        )
    lines = "".join(f"\n    {line.format(path=repr(str(path)))}" for line in LINES[kind])
    return InputError(
        f"{path} is {kind}, and needs your class. Load it yourself, and pass the module or a "
        f"callable:{lines}"
    )
