"""The parameters of a user's function or class."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """An annotation may name a type that only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
