"""Scoring a local model's options, against calling `generate` prompt by prompt."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import agentlab
from agentlab.learners.language_model.prompts import Draw, Prompt
from agentlab.learners.language_model.wordings import read_wordings
from agentlab.model.task import Task
from agentlab.report.figures import Figure

from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

MODELS = ("google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct")
PROMPTS, REPEATS, NEW_TOKENS = 32, 3, 8
COLUMNS = ("model", "way", "repeat", "cpu_seconds_a_prompt")
SCORING, GENERATING = "scoring", f"generate, up to {NEW_TOKENS} tokens"


def _one(name: str) -> list[Row]:
    """All ways get the same prompts, weights and one thread, and take turns. Each repeat has
    fresh prompts, since scoring would not read a known one again."""
    from agentlab.learners.isolation import one_thread
    from agentlab.learners.language_model.local import LocalModel

    task, family = Task(agentlab.make_world("mouse"), "D"), read_wordings()
    model = LocalModel(name, 16, "float32", "cpu")

    def generate(prompts: Sequence[Prompt], most: int) -> None:
        for prompt in prompts:
            if model.seq2seq:
                given = model.tokenizer(prompt.text, return_tensors="pt")
            else:
                chat = [{"role": "user", "content": prompt.text}]
                given = model.tokenizer.apply_chat_template(
                    chat, add_generation_prompt=True, return_tensors="pt"
                )
            model.network.generate(**given, max_new_tokens=most, do_sample=False)

    ways: dict[str, Callable[[Sequence[Prompt]], Any]] = {
        SCORING: lambda prompts: model.ask(prompts, lambda *_: None),
        GENERATING: lambda prompts: generate(prompts, NEW_TOKENS),
        "generate, 1 token": lambda prompts: generate(prompts, 1),
    }
    rows = []
    with one_thread():
        for repeat in range(REPEATS):
            seeds = range(repeat * PROMPTS, (repeat + 1) * PROMPTS)
            prompts = [Draw(task, family, "lived", 3, seed).prompt(0) for seed in seeds]
            for way, function in ways.items():
                started = time.process_time()
                function(prompts)
                seconds = round((time.process_time() - started) / PROMPTS, 4)
                rows.append(dict(zip(COLUMNS, (name, way, repeat, seconds), strict=True)))
    return rows


def run(quick: bool) -> pd.DataFrame:
    """The rough run downloads nothing, and so has nothing to time."""
    return tabulate(_one, [(name,) for name in MODELS if not quick], True).reindex(columns=COLUMNS)


def _medians(table: pd.DataFrame) -> pd.DataFrame:
    return table.pivot_table(COLUMNS[-1], "model", "way", aggfunc="median", sort=False)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    ax = canvas.subplots()
    if len(table):
        _medians(table).plot.barh(ax=ax, ylabel="")
    ax.set_xlabel("CPU seconds a prompt")


def value(table: pd.DataFrame) -> str:
    if not len(table):
        return "Not measured in a rough run, which downloads no model."
    ratios = (
        f"{row[GENERATING] / row[SCORING]:.1f} times as fast on {name}"
        for name, row in _medians(table).iterrows()
    )
    return f"Against a reply of up to {NEW_TOKENS} tokens, scoring is {', and '.join(ratios)}."


FIGURE = Figure(
    title="The speed of scoring a local language model",
    claim="Scoring a causal model is at least twice as fast as calling `generate` prompt by "
    "prompt. An encoder-decoder that replies in one word gains little on a CPU.",
    source="Ours. It needs the extra `llm`, and downloads two small models.",
    minutes=4,
    run=run,
    draw=draw,
    value=value,
    size=(7, 2.4),
    long=True,
)
