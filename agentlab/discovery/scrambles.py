"""Settings drawn without a plan, from copies, parities, constants and coins."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from agentlab.discovery.repertoire import Code, Codes, Repertoire
from agentlab.model.graphs import Diagram
from agentlab.protocol import Mechanism, Table

BIAS = 0.25


@dataclass(frozen=True)
class Scrambler:
    repertoire: Repertoire
    diagram: Diagram
    rng: np.random.Generator

    def codes(self) -> dict[str, Code]:
        return {name: self.repertoire.halves(name, self.rng) for name in self.diagram.parents}

    def opposites(
        self, name: str, codes: Codes, noise: float = 0, coin: float = 0.5
    ) -> tuple[Mechanism | None, Mechanism | None]:
        """A random mechanism for `name`, and one as unlike it as can be. `coin` is a coin's bias;
        every mechanism is wrong with probability `noise` or more."""
        if Table not in self.repertoire.offers[name].kinds:
            options = self.repertoire.options(name, self.rng)
            order = self.rng.permutation(len(options))
            return options[order[0]], options[order[-1]]
        parents = self.diagram.parents[name]
        count = min(int(self.rng.choice(3, p=[0.3, 0.45, 0.25])), len(parents))
        inputs = [parents[i] for i in sorted(self.rng.permutation(len(parents))[:count])]
        if not inputs and not noise and self.rng.random() < 0.5:
            noise = coin
        flip = bool(self.rng.random() < 0.5)
        return (
            self.repertoire.parity(name, inputs, codes, flip, noise),
            self.repertoire.parity(name, inputs, codes, not flip, noise),
        )

    def setting(self, codes: Codes) -> dict[str, Mechanism | None]:
        return {name: self.opposites(name, codes, coin=BIAS)[0] for name in self.diagram.parents}

    def relay(self, start: str, codes: Codes) -> dict[str, Mechanism | None]:
        """Every descendant of `start` copies it, along some path."""
        below = self.diagram.descendants([start])
        relays = {}
        for name in self.diagram.order:
            if name in below and name != start:
                feeds = [parent for parent in self.diagram.parents[name] if parent in below]
                feed = feeds[self.rng.integers(len(feeds))]
                relay = self.repertoire.parity(name, [feed], codes)
                relays[name] = relay or self.opposites(name, codes)[0]
        return relays
