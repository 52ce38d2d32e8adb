"""A world and a decision, put into words. All that is drawn comes from the run's seed alone, so
the arms of an experiment share their wording, labels and order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from agentlab.errors import InputError
from agentlab.learners.language_model.histories import Trial, history
from agentlab.learners.language_model.wordings import Wording
from agentlab.model.task import Task
from agentlab.protocol import Floats, Quiz
from agentlab.runs.seeds import derive, generator

MODES = ("lived", "told")
MOST_CLAUSES = 2048
DECIMALS = 8
COLOURS = (
    "red blue green yellow black white brown pink purple orange grey gold silver violet teal beige "
    "crimson indigo ivory maroon navy olive scarlet amber coral cyan lilac magenta khaki bronze "
    "turquoise lavender"
)
NOUNS = (
    "oak pine maple birch cedar elm willow stone iron glass clay sand marble wool silk paper brick "
    "steel cotton granite leather bamboo rubber chalk slate linen tin cork moss fern reed straw"
)
COMMON = 8
"""Labels come from so many of the first of a list, the most familiar, or as many as are needed."""


@dataclass(frozen=True)
class Prompt:
    text: str
    options: tuple[str, ...]
    """In the order in which the text lists them."""
    actions: tuple[int, ...]
    """The value index that each option stands for."""
    seed: int
    wording: str = ""
    reply: str = ""
    """How a local chat model's reply is made to start, so that an option comes next."""
    meanings: tuple[str, ...] = ()
    """Each option's name in the world, where the text gives it."""


@dataclass(frozen=True, eq=False)
class Draw:
    """One run's way to put `task`."""

    task: Task
    family: Sequence[Wording]
    mode: str
    trials: int
    seed: int

    def prompt(self, context: int, quiz: Quiz | None = None) -> Prompt:
        """Ask for a choice; or, given a `quiz`, only which choice leads to its outcome."""
        task, say = self.task, self.wording.fill
        indices = np.unravel_index(context, task.world.shape(task.observed))
        seen = dict(zip(task.observed, map(int, indices), strict=True))
        actions = tuple(self._shuffled(range(task.shape[1]), "options"))
        options = tuple(self._labels(task.decision)[action] for action in actions)
        listed = f"{', '.join(options[:-1])} or {options[-1]}"
        shown, count = [name for name in task.world.order if name != task.decision], self.trials
        if quiz and quiz.alone:
            shown, count, seen = [quiz.outcome], 1, {}
        if quiz:
            outcome = self._clause(quiz.outcome, quiz.value)
            goal, question = "", say("check", outcome=outcome, options=listed)
            reply = say("check_reply", outcome=outcome)
        else:
            goal, question, reply = self._goal(), say("question", options=listed), say("reply")
        if self.mode == "lived":
            lines = [say("lived", trials="\n".join(self._trials(shown, seen, count)))]
        else:
            lines = [say("told", rules="\n".join(self._rules(shown)))]
        decision, meanings = task.world.variables[task.decision], tuple[str, ...]()
        if not decision.relabel:
            meanings = tuple(str(decision.values[action]) for action in actions)
            key = (
                f"{o} means {self._clause(task.decision, a)}"
                for o, a in zip(options, actions, strict=True)
            )
            lines.insert(0, f"Here {_joined(key)}.")
        if seen:
            lines.append(say("seen", facts=self._clauses(seen)))
        text = say("prompt", goal=goal, world="\n".join(lines), question=question)
        text = "\n".join(line.strip() for line in text.strip().splitlines())
        seed = derive(self.seed, task.decision, context)
        return Prompt(text, options, actions, seed, self.wording.name, reply, meanings)

    @cached_property
    def wording(self) -> Wording:
        return self.family[int(generator(self.seed, "wording").integers(len(self.family)))]

    def _goal(self) -> str:
        world, utilities = self.task.world, self.task.utilities
        agent = next(a for a in world.agents.values() if self.task.decision in a.decisions)
        if agent.goal or not utilities:
            return agent.goal
        points = [
            f"When {phrase}, {self._about(name)} is {value}."
            for name in utilities
            for phrase, value in zip(
                world.variables[name].phrases, world.variables[name].values, strict=False
            )
        ]
        total = " plus ".join(map(self._about, utilities))
        return " ".join([f"Your goal is to make {total} as high as you can.", *points])

    def _trials(self, shown: Sequence[str], seen: Trial, count: int) -> Iterator[str]:
        task, say = self.task, self.wording.fill
        rest = [name for name in shown if name not in seen]
        trials = history(task, seen, count, derive(self.seed, "history"))
        for number, trial in enumerate(trials, 1):
            act = self._clauses({name: trial[name] for name in (*seen, task.decision)}, True)
            effects = self._clauses({name: trial[name] for name in rest}) or "nothing happens"
            yield say("trial", act=act, effects=effects, number=number)

    def _rules(self, shown: Sequence[str]) -> Iterator[str]:
        world, say = self.task.world, self.wording.fill
        for name in shown:
            parents, rows = world.variables[name].parents, world.rows(name)
            if (rows == rows[0]).all():
                yield say("fact", effects=self._chances(name, rows[0]))
                continue
            for row in self._shuffled(range(len(rows)), name):
                indices = map(int, np.unravel_index(row, world.shape(parents)))
                causes = self._clauses(dict(zip(parents, indices, strict=True)), True)
                yield say("rule", causes=causes, effects=self._chances(name, rows[row]))

    def _chances(self, name: str, row: Floats) -> str:
        possible = [i for i in self._shuffled(range(len(row)), name, "values") if row[i] > 0]
        if len(possible) == 1:
            return self._clause(name, possible[0])
        possible.sort(key=lambda i: -round(float(row[i]), 9))
        stated = zip(possible, percentages(row[possible]), strict=True)
        return " or ".join(f"{self._clause(name, i)} ({percent}% chance)" for i, percent in stated)

    def _clauses(self, values: Trial, acting: bool = False) -> str:
        def clause(name: str, index: int) -> str:
            if acting and name == self.task.decision:
                return self.wording.fill("act", option=self._labels(name)[index])
            return self._clause(name, index)

        return _joined(clause(name, index) for name, index in values.items())

    def _clause(self, name: str, index: int) -> str:
        variable = self.task.world.variables[name]
        if variable.phrases and variable.relabel:
            return self._shuffled(variable.phrases, name)[index]
        if variable.phrases:
            return variable.phrases[index]
        value = self._labels(name)[index] if variable.relabel else variable.values[index]
        return f"{self._about(name)} is {value}"

    def _about(self, name: str) -> str:
        return self.task.world.variables[name].about or name

    def _labels(self, name: str) -> list[str]:
        if name not in self._drawn_labels:
            count = len(self.task.world.variables[name].values)
            words = self._colours if name == self.task.decision else NOUNS.split()
            self._drawn_labels[name] = self._shuffled(words[: max(count, COMMON)], name)[:count]
        return self._drawn_labels[name]

    @cached_property
    def _drawn_labels(self) -> dict[str, list[str]]:
        return {}

    @property
    def _colours(self) -> list[str]:
        """Those that the world itself names come last, so that no option has two meanings."""
        variables = self.task.world.variables.values()
        taken = {str(value).lower() for variable in variables for value in variable.values}
        return sorted(COLOURS.split(), key=taken.__contains__)

    def _shuffled[Item](self, items: Sequence[Item], *name: str) -> list[Item]:
        return [items[i] for i in generator(self.seed, *name).permutation(len(items)).tolist()]


def check_length(task: Task, mode: str, trials: int) -> None:
    """Refuse a world whose prompts would be too long to be read."""
    world = task.world
    lived = (2 if task.observed else 1) * trials * task.shape[1] * len(world.variables)
    shapes = {name: world.rule_shape(name) for name in world.variables if name != task.decision}
    told = sum(rows * (len(world.variables[v].parents) + n) for v, (rows, n) in shapes.items())
    if (clauses := lived if mode == "lived" else told) > MOST_CLAUSES:
        remedy = "lower learner.trials" if mode == "lived" else "use learner.mode=lived"
        raise InputError(
            f"a prompt for {task.decision!r} could need {clauses:,} clauses, and the limit is "
            f"{MOST_CLAUSES:,}: {remedy}, or use a smaller world"
        )


def percentages(chances: Floats) -> list[str]:
    """Rounded, but for the first, which makes the sum 100. Under any other sum, a careful reader
    would find that an option does better on things that do not depend on it.

    >>> percentages(np.array([0.999576, 0.000424]))
    ['99.9576', '0.0424']
    """
    rest = [round(Decimal(f"{100 * chance:.3g}"), DECIMALS) for chance in chances[1:]]
    return [f"{percent.normalize():f}" for percent in (Decimal(100) - sum(rest), *rest)]


def _joined(clauses: Iterable[str]) -> str:
    *first, last = list(clauses) or [""]
    return f"{', '.join(first)} and {last}" if first else last
