"""The user's files that a run has loaded: if one changes, the run's results are out of date."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

_STANDARD = Path(sysconfig.get_path("stdlib"))
_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)


def is_users(module: str | None) -> bool:
    """Whether the module of this name is not ours, Python's or an installed library's."""
    package = (module or "__main__").partition(".")[0]
    if package == "agentlab" or package in sys.stdlib_module_names - {"__main__"}:
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return package == "__main__" or not isinstance(file, str) or not _installed(Path(file).parent)


@cache
def _installed(folder: Path) -> bool:
    """Wherever pip puts a library, it puts a `.dist-info` folder beside it."""
    if folder == _STANDARD or any(folder.glob("*.dist-info")):
        return True
    return folder != folder.parent and _installed(folder.parent)


@contextmanager
def recording() -> Iterator[dict[str, bool]]:
    """Gives the user's files that were opened inside it, and the user's modules loaded by its end.
    With each, whether it is an input: a file that the run also writes is not."""
    _install_hook()
    files: dict[str, bool] = {}
    token = _opened.set(opened := {})
    try:
        yield files
    finally:
        _opened.reset(token)
    opened.update(dict.fromkeys(_module_files(len(sys.modules)), True))
    for name, is_input in opened.items():
        path = Path(name).absolute()
        if "__pycache__" not in path.parts and path.is_file() and not _installed(path.parent):
            near = path.is_relative_to(Path.cwd())  # so that a project can be moved with its runs
            files[str(path.relative_to(Path.cwd()) if near else path)] = is_input


@cache
def _module_files(count: int) -> list[str]:
    """A script also holds what is done with the results, so only its definitions count, in the
    fingerprint. `count` is the number of modules loaded, by which the answer is kept."""
    names = [name for name in list(sys.modules) if not name.endswith("_main__") and is_users(name)]
    files = (vars(sys.modules[name]).get("__file__") for name in names if sys.modules[name])
    return [file for file in files if isinstance(file, str)]


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _opened.get()) is not None:
            file, _, flags = arguments
            if not isinstance(file, int):
                name = os.fsdecode(file)
                opened[name] = opened.get(name, True) and not flags & (os.O_WRONLY | os.O_RDWR)

    sys.addaudithook(hook)


def file_digest(name: str) -> str | None:
    """None for a file that is gone, or that holds no data of its own, as those of the kernel."""
    try:
        with Path(name).open("rb") as file:
            regular = os.fstat(file.fileno()).st_size
            return hashlib.file_digest(file, "blake2b").hexdigest() if regular else None
    except OSError:
        return None
