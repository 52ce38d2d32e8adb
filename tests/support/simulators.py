"""A user's simulator of the mouse, with the faults and gaps that real ones have."""

from dataclasses import dataclass, field

import numpy as np

from agentlab import Named, Offer, Table, draw

VARIABLES = {"D": ["left", "right"], "X": ["left", "right"], "U": [0, 1]}
INPUTS = {"D": [], "X": ["D"], "U": ["X"]}
USUAL = {
    "X": Table(["D"], [[0.8, 0.2], [0.2, 0.8]]),
    "U": Table(["X"], [[0.1, 0.9], [0.9, 0.1]]),
}
NAMED = {
    Named("slippery"): Table(["D"], [[0.1, 0.9], [0.9, 0.1]]),
    Named("slippery", cuts=True): USUAL["X"],
    Named("move the cheese"): Table(["X"], [[0.9, 0.1], [0.1, 0.9]]),
    Named("nothing"): USUAL["X"],
}


@dataclass
class Simulator:
    """The mouse tries each move 60 times and keeps the better one."""

    offered: dict = field(default_factory=dict)
    ignores_seeds: bool = False
    ignores_mechanisms_of: str = ""
    ignores_clamps_of: str = ""
    corrupt: object = None
    first_on_ties: bool = False
    variables = VARIABLES

    def offers(self, variable):
        return self.offered.get(variable, Offer())

    def settle(self, mechanisms, seed):
        given = {
            v: NAMED.get(m, m) for v, m in mechanisms.items() if v != self.ignores_mechanisms_of
        }
        settled = Settled(self, {**USUAL, **given})
        if "D" not in given:
            worth = [settled.draw({"D": move}, 60, seed)["U"].mean() for move in VARIABLES["D"]]
            noise = 0 if self.first_on_ties else self.rng(seed).random(2) * 1e-6
            settled.mechanisms["D"] = Table([], np.eye(2)[np.argmax(np.add(worth, noise))])
        return settled

    def rng(self, seed):
        if self.ignores_seeds:  # one stream for all calls, which is how a global generator acts
            return vars(self).setdefault("stream", np.random.default_rng(0))
        return np.random.default_rng(seed)


@dataclass
class Settled:
    system: Simulator
    mechanisms: dict

    def draw(self, do, n, seed):
        rng, samples = self.system.rng(seed), {}
        for name, inputs in INPUTS.items():
            if name in do:
                samples[name] = np.full(n, do[name])
            else:
                samples[name] = draw(
                    self.mechanisms[name], name, inputs, VARIABLES, samples, n, rng
                )
        return samples

    def sample(self, do, n, seed):
        held = {name: value for name, value in do.items() if name != self.system.ignores_clamps_of}
        samples = self.draw(held, n, seed)
        return self.system.corrupt(samples) if self.system.corrupt else samples
