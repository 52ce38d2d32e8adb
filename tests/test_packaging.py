import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = [
        ".".join([name, *marker.parent.relative_to(ROOT / folder).parts])
        for name, folder in listed["package-dir"].items()
        for marker in (ROOT / folder).rglob("__init__.py")
    ]
    assert sorted(listed["packages"]) == sorted(found)
