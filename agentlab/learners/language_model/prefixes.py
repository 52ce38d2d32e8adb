"""Prompts of one wording start alike, so a causal model need not read that start again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from agentlab.signatures import signature

KEPT = 16
"""So many earlier prompts are kept, each with its keys and values in every layer."""

type Tokens = tuple[int, ...]


@dataclass
class PrefixCache:
    """Use it only where `is_reusable`."""

    _kept: dict[Tokens, list[tuple[Any, Any]]] = field(default_factory=dict)

    def start(self, prompts: Sequence[Tokens], rows: int) -> tuple[int, Any]:
        """The length of the longest known start of all `prompts`, and its cache for so many
        `rows`. Each prompt's last token is left to be read, since it gives the first logits."""
        from transformers import DynamicCache

        def shared(known: Tokens) -> int:
            return common_length([known, *(prompt[:-1] for prompt in prompts)])

        best = max(self._kept, key=shared, default=())
        if not (length := shared(best)):
            return 0, DynamicCache()
        self._kept[best] = layers = self._kept.pop(best)  # so that it is the last to be dropped
        return length, DynamicCache(
            [tuple(x[..., :length, :].expand(rows, -1, -1, -1) for x in pair) for pair in layers]
        )

    def keep(self, first: Tokens, cache: Any) -> None:
        """`cache` is that of a batch whose first row starts with `first`."""
        self._kept[first] = [
            (layer.keys[:1].clone(), layer.values[:1].clone()) for layer in cache.layers
        ]
        if len(self._kept) > KEPT:
            del self._kept[next(iter(self._kept))]


def is_reusable(network: Any) -> bool:
    """Whether a token's keys and values are all kept, and depend on nothing after it. That is not
    so with a sliding window, a recurrent state, or positions that scale with the length."""
    from transformers import DynamicCache, DynamicLayer

    if "cache" not in signature(network.forward).parameters:
        return False
    rope = str(getattr(network.config.get_text_config(), "rope_parameters", ""))
    with torch.inference_mode():
        token = torch.zeros((1, 1), dtype=torch.long, device=network.device)
        cache = network(token, use_cache=True).get("cache")
    return (
        type(cache) is DynamicCache
        and all(type(layer) is DynamicLayer and layer.is_initialized for layer in cache.layers)
        and not any(kind in rope for kind in ("dynamic", "longrope"))
    )


def common_length(rows: Sequence[Tokens]) -> int:
    """
    >>> common_length([(1, 2, 3), (1, 2, 4, 5)])
    2
    """
    shortest = min(map(len, rows))
    return next((i for i in range(shortest) if len({row[i] for row in rows}) > 1), shortest)
