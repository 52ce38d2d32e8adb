import tomllib
from importlib import metadata
from pathlib import Path

import yaml
from packaging.version import Version

import agentlab

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = [
        ".".join([name, *marker.parent.relative_to(ROOT / folder).parts])
        for name, folder in listed["package-dir"].items()
        for marker in (ROOT / folder).rglob("__init__.py")
    ]
    assert sorted(listed["packages"]) == sorted(found)


def test_the_version_is_the_installed_one(command):
    assert agentlab.__version__ == metadata.version("agent-discovery-lab")
    assert command("--version") == (0, f"agentlab {agentlab.__version__}\n", "")


def test_the_citation_file_keeps_up_with_the_release():
    cited = yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"]
    released = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert Version(cited) >= Version(released)
