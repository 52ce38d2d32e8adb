"""Names, the order of values, and more on offer never turn one confident verdict into the other."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from agentlab.experiments.rule_families import FAMILIES
from agentlab.experiments.rule_systems import rule_system

from agentlab import Constant, Offer, Table, discover


@dataclass
class Relabelled:
    """`inner`, with other names, and with its values as words in another order."""

    inner: object
    seed: int

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        self.names = {
            f"é {rng.integers(10**6)}": str(v) for v in rng.permutation(self.inner.listed)
        }
        self.order = {
            v: rng.permutation(self.inner.variables[own]) for v, own in self.names.items()
        }
        self.variables = {v: [f"is {i}" for i in order] for v, order in self.order.items()}

    def offers(self, variable):
        return self.inner.offers(self.names[variable])

    def longer(self, factor):
        return replace(self, inner=self.inner.longer(factor))

    def settle(self, mechanisms, seed):
        own = {self.names[v]: self._mechanism(v, m) for v, m in mechanisms.items()}
        settled, outer = self.inner.settle(own, seed), self

        class Settled:
            def sample(self, do, n, seed):
                drawn = settled.sample({outer.names[v]: int(x[3:]) for v, x in do.items()}, n, seed)
                words = np.array([f"is {i}" for i in range(6)])
                return {v: words[drawn[name]] for v, name in outer.names.items()}

        return Settled()

    def _mechanism(self, name, mechanism):
        if isinstance(mechanism, Constant):
            return Constant(int(mechanism.value[3:]))
        if not isinstance(mechanism, Table):
            return mechanism
        axes = [np.argsort(self.order[v]) for v in (*mechanism.parents, name)]
        rows = mechanism.rows.reshape([len(axis) for axis in axes])[np.ix_(*axes)]
        return Table([self.names[v] for v in mechanism.parents], rows.reshape(-1, len(axes[-1])))


@pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES, 500)))
@pytest.mark.slow
def test_a_system_in_three_guises(seed, family):
    full = rule_system(family, seed, full=True)
    relabelled = Relabelled(full, seed)
    found = discover(full, seed=seed)
    other = discover(relabelled, seed=seed)
    less = discover(rule_system(family, seed, full=False), seed=seed)
    assert {found.verdict, other.verdict, less.verdict} - {"undecided"} != {"agent", "not_agent"}
    assert {tuple(map(relabelled.names.get, e)) for e in other.object_edges} == {
        *found.object_edges
    }
    assert set(less.mechanism_edges) <= {*found.mechanism_edges, *found.undecided}
    assert all(offer.kinds == Offer().kinds for offer in full.offered.values())
