"""The methods paragraph of `discover`."""

from agentlab.report.citation import KENTON
from agentlab.report.language_model import words as model_words
from agentlab.report.words import Record, counted, how_tested, listing

MOST_NAMED = 12


def methods(report: Record, unit: str = "trainings") -> str:
    """`unit` is what one run of the learner is called."""
    settings, names = report["settings"], list(report["variables"])
    frame = listing(names) if len(names) <= MOST_NAMED else counted(len(names), "variable")
    text = (
        f"We looked for agents with Algorithms 1 and 2 of {KENTON}, from samples alone, in the "
        f"frame of {frame}. Edges between variables were found by setting some and sampling the "
        "others. "
    )
    if not report["comparisons"]:
        return text + "No mechanism was seen to adapt, so no edge between mechanisms needed a test."
    if "language_model" in report:
        parts = model_words.method(report), how_tested(settings, "prompts")
        return text + " ".join([*parts, model_words.calls(report)])
    return (
        f"{text}Edges between mechanisms were found by changing one mechanism, letting another "
        f"adapt anew, and comparing its probabilities. {how_tested(settings, unit)} In all we ran "
        f"{counted(len(report['comparisons']), 'test')} and {report['trainings']:,} {unit}."
    )
