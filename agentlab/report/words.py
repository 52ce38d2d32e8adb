"""The words that reports share: the evidence for an edge, and lists."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

type Record = Mapping[str, Any]
type Unit = Literal["trainings", "runs", "episodes"]


def unit(comparison: Record) -> str:
    """What each of a comparison's scores comes from, in the plural."""
    return str(comparison.get("unit", "trainings"))


def in_units(comparisons: Iterable[Record], unit: Unit) -> list[Record]:
    """The comparisons, of which those without a `unit` of their own count that one."""
    return [{"unit": unit, **comparison} for comparison in comparisons]


def guarantee(settings: Record) -> str:
    return (
        f"Margin {settings['margin']:g} in probability. Alpha {settings['alpha']:g} bounds the "
        "chance of any wrong call in the settings tried. A smaller response counts as none."
    )


def how_tested(settings: Record, unit: str = "trainings") -> str:
    """The test of an edge, for a methods paragraph."""
    return (
        f"Each comparison was an anytime-valid sequential test by betting, on at most "
        f"{settings['budget']['max_pairs']:,} pairs of {unit} with fresh seeds. An edge was called "
        "present if, in some setting, a probability was shown to differ by more than "
        f"{settings['margin']:g}; absent if it was shown to differ by less in every setting "
        "tested; and undecided otherwise. If different seeds give independent results, all these "
        f"calls are right together with probability at least {1 - settings['alpha']:.10g}."
    )


def edge_lines(
    findings: Sequence[Record],
    comparisons: Sequence[Record],
    brief: bool = False,
    present: Sequence[Sequence[str]] = (),
) -> Iterator[str]:
    """The findings on one target. `brief` only lists the edges that are plainly not terminal.
    `present` are all the mechanism edges, of which some may lead round an absent one."""
    plain = [f for f in findings if brief and f["witness"] and f["terminal"] is False]
    unsure: dict[str, list[Record]] = {}
    for finding in sorted(findings, key=lambda f: not f["terminal"]):
        source, target = finding["edge"]
        edge = f"~{source} -> ~{target}"
        if finding["witness"] and finding not in plain:
            witness = comparisons[finding["witness"][0]]
            yield f"{edge}: {status(finding)}"
            yield f"  {contrast(witness)}"
            yield f"    {effect(witness)}"
            for number in (1, 2):
                if (condition := finding[f"condition_{number}"])["outcome"] != "not tested":
                    yield f"  {condition_line(finding, number)}"
                    own = [comparisons[i] for i in condition["evidence"]]
                    yield from (line for c in own if c is not witness for line in _test_lines(c))
        elif finding["verdict"] == "undecided":
            unsure.setdefault(finding["doubt"], []).append(finding)
        elif finding["learning_speed"] and not finding["witness"]:
            size = comparisons[finding["learning_speed"][0]]["effect"]
            yield f"{edge}: a learning-speed effect of {size:.2f}, gone with more training"
    target = findings[0]["edge"][1] if findings else ""
    if plain:
        yield f"Present, not terminal, into ~{target}: {_sources(plain)}"
    for reason, group in unsure.items():
        yield f"{_sources(group)} -> ~{target}: undecided: {reason}"
    absent = [f for f in findings if f["verdict"] == "absent"]
    margins = {id(f): max(comparisons[i].get("margin", 0) for i in f["quiet"]) for f in absent}
    for margin in sorted(set(margins.values())):
        group = [f for f in absent if margins[id(f)] == margin]
        yield f"Absent into ~{target}{_searched(group, margin)}: {_sources(group)}"
    if not brief:
        yield from (f"  {way}" for f in absent if (way := detour(f["edge"][0], target, present)))
    for test in (comparisons[i] for i in (absent[0].get("control", ()) if absent else ())):
        yield f"  Positive control ({test['stage']}): {effect(test)}"


def detour(source: str, target: str, present: Sequence[Sequence[str]]) -> str:
    """Why an edge is absent although its source matters, if `present` edges lead round it."""
    paths, queue = {source: [source]}, deque([source])
    while queue and target not in paths:
        last = queue.popleft()
        for start, end in present:
            if start == last and end not in paths:
                paths[end] = [*paths[last], end]
                queue.append(end)
    if not (between := [f"~{name}" for name in paths.get(target, [])[1:-1]]):
        return ""
    return (
        f"~{source} may still reach ~{target} through {listing(between)}: an edge is a direct "
        "response, so tests hold the other mechanisms fixed."
    )


def _searched(findings: Sequence[Record], margin: float) -> str:
    """The first release stored neither a test's margin nor the pilot runs' settings."""
    tried = sorted(len(f["quiet"]) for f in findings)
    settings = counted(tried[-1], "setting")
    if tried[0] < tried[-1]:
        settings = f"{tried[0]} to {settings}"
    settings += " each" * (len(findings) > 1)
    if not margin:
        return f", in {settings}"
    explored = min(finding["explored"] for finding in findings)
    chosen = f", after pilot runs of {explored:,} changes" if explored else ""
    return f" (below {margin:g} in tests of {settings}{chosen})"


def _test_lines(comparison: Record) -> Iterator[str]:
    if comparison["pairs"]:
        if comparison["verdict"] == "present" and "margin" in comparison:
            yield f"    {contrast(comparison)}"
        yield f"    {effect(comparison)}"


def status(finding: Record) -> str:
    if finding["verdict"] == "present":
        kinds = {True: "terminal", False: "not terminal", None: "may be terminal"}
        return f"present, {kinds[finding['terminal']]}"
    return f"undecided: {finding['doubt']}" if finding["doubt"] else "absent"


def contrast(comparison: Record) -> str:
    return (
        f"{comparison['measure']} is {comparison['mean_a']:.2f} with [{comparison['arm_a']}], "
        f"and {comparison['mean_b']:.2f} with [{comparison['arm_b']}]"
    )


def effect(comparison: Record) -> str:
    c = comparison
    longer = f", {c['effort']} times as long as usual" if c["effort"] > 1 else ""
    against = f" against a margin of {c['margin']:.2f}" if "margin" in c else ""
    return (
        f"difference {c['effect']:.2f} ({c['low']:.2f} to {c['high']:.2f}){against}, "
        f"{c['pairs']} pairs of {unit(c)}{longer}"
    )


def condition_line(finding: Record, number: int) -> str:
    condition, cut = finding[f"condition_{number}"], finding["edge"][number - 1]
    return (
        f"Condition {number} (cut {cut}'s children) {condition['outcome']}: {condition['reason']}"
    )


def sentence(text: str) -> str:
    """With a full stop. Only our own opening words get a capital: `d` and `D` may both be names."""
    ours = text.startswith(("a ", "difference ", "it ", "no ", "still ", "the "))
    return f"{text[0].upper() + text[1:] if ours else text}."


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _sources(findings: Iterable[Record]) -> str:
    return ", ".join(f"~{finding['edge'][0]}" for finding in findings)


def arrows(edges: Iterable[Sequence[str]]) -> str:
    return ", ".join(f"{source} -> {target}" for source, target in edges) or "none"


def with_arrows(text: str, arrow: str = "->") -> str:
    """Reasons that earlier releases stored write an edge as `~X > ~Y`."""
    return text.replace(" > ~", " -> ~").replace(" -> ", f" {arrow} ")


def mechanism_arrows(edges: Iterable[Sequence[str]]) -> str:
    return arrows((f"~{source}", f"~{target}") for source, target in edges)
