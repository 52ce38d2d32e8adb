"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (not run|run|file: \S+) -->\n)?```(\w*)\n(.*?)^```", re.S | re.M)
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "agentlab").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_examples_run(page, command, monkeypatch):
    """Python runs unless marked `not run`, and commands if marked `run`. `file: NAME` is saved."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    namespace = {"__name__": "__main__"}
    for mark, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if mark.startswith("file: "):
            path = Path(mark.removeprefix("file: "))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code, encoding="utf-8")
            importlib.invalidate_caches()
        elif language == "python" and mark != "not run":
            exec(compile(code, page.name, "exec", dont_inherit=True), namespace)
        elif mark == "run":
            for line in code.splitlines():
                status, out, err = command(*shlex.split(line, comments=True)[1:])
                assert (status, "failed:" in out) == (0, False), (line, out, err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
@pytest.mark.slow
def test_a_modules_docstring_examples_run(name):
    failed, tried = doctest.testmod(importlib.import_module(name))
    assert (failed, tried > 0) == (0, True)
