import shutil

import pytest
from browser import chromium


@pytest.fixture(scope="session")
def tab(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with chromium(program, tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    def show(html, **size):
        (file := tmp_path / "page.html").write_text(html, encoding="utf-8")
        tab.open(file, **size)

    yield show
    assert tab.problems() == []
