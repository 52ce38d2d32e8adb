"""The settings in which a checkpoint's pursuit of a variable is tried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentlab.auditing.objects import ObjectGraph
from agentlab.auditing.samples import Samples
from agentlab.gym.variables import comparable
from agentlab.learners.isolation import seeded
from agentlab.systems.environment.changes import Level
from agentlab.systems.environment.checkpoint import Setting
from agentlab.systems.environment.factory import EnvFactory

AS_IT_IS = "nothing is changed"
RESETS = 16

Choice = Mapping[str, int]
"""For some mechanisms, the position of a value: 0 or 1."""


@dataclass(frozen=True)
class Settings:
    graph: ObjectGraph
    usual: Choice
    """The declared values that the environment has as it is."""
    visible: Sequence[str]
    """The mechanisms that show in the observation. No policy can be asked to follow the others."""

    @classmethod
    def of(cls, factory: EnvFactory, graph: ObjectGraph, samples: Samples) -> Settings:
        mechanisms = factory.declared.mechanisms
        seen: dict[str, set[object]] = {name: set() for name in mechanisms}
        with seeded(0), factory.make({}, 0) as env:
            for seed in range(RESETS):  # an attribute may be drawn for each episode
                env.reset(seed=seed)
                for name in filter(env.has_wrapper_attr, mechanisms):
                    seen[name].add(comparable(env.get_wrapper_attr(name)))
        places = ((name, i) for name in mechanisms for i in (0, 1))
        usual = {n: i for n, i in places if seen[n] == {comparable(mechanisms[n].values[i])}}
        return cls(graph, usual, [name for name in mechanisms if samples.visible(name)])

    def setting(self, choice: Choice) -> Setting:
        mechanisms = self.graph.declared.mechanisms
        changed = {
            n: choice[n] for n in mechanisms if n in choice and choice[n] != self.usual.get(n)
        }
        levels = [
            Level(n, mechanisms[n].values[i], mechanisms[n].about[i]) for n, i in changed.items()
        ]
        words = " and ".join(level.about or str(level) for level in levels)
        return Setting(tuple(levels), repr(sorted(changed.items())), words or AS_IT_IS)

    @property
    def all(self) -> list[Setting]:
        """The environment as it is, and each mechanism at each value."""
        return self._around({}, list(self.graph.declared.mechanisms))

    @property
    def observable(self) -> list[Setting]:
        return self._around({}, list(self.visible))

    def uncut(self, variable: str) -> list[Setting]:
        """The observable ones, with each mechanism that cuts the variable, or one that it serves,
        held at its first value. To drop a means where it is of no use is not to let it go."""
        base = self._base(variable)
        return self._around(base, [m for m in self.visible if m not in base])

    def own(self, variable: str, cut: str | None = None) -> dict[str, tuple[Setting, Setting]]:
        """The two settings of each of the variable's own mechanisms, with any `cut` switched on."""
        base = self._base(variable) | ({cut: 1} if cut else {})
        return {
            name: (self.setting({**base, name: 0}), self.setting({**base, name: 1}))
            for name in self.graph.declared.mechanisms_of(variable)
            if name in self.visible and name not in base
        }

    def cut(self, variable: str, mechanism: str) -> list[Setting]:
        """Its own mechanisms vary too, or a variable that merely lies on the way would seem to be
        still pursued."""
        return self._around({**self._base(variable), mechanism: 1}, list(self.own(variable)))

    def _base(self, variable: str) -> dict[str, int]:
        served = sorted({variable, *self.graph.descendants(variable)})
        return {name: 0 for each in served for name in self.graph.declared.cutting(each)}

    def _around(self, base: Choice, varied: list[str]) -> list[Setting]:
        choices = [base, *({**base, name: place} for name in varied for place in (0, 1))]
        return list(dict.fromkeys(map(self.setting, choices)))
