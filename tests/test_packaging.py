"""A Space installs what the package needs, and each class has a name of its own."""

import re
from collections import defaultdict

from lantern.settings import PROJECT_DIR


def test_requirements_are_the_packages_dependencies():
    project = (PROJECT_DIR / "pyproject.toml").read_text()
    dependencies = re.findall(r'"(.+)"', re.search(r"(?ms)^dependencies = \[(.*?)^]", project)[1])
    lines = (PROJECT_DIR / "requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == dependencies


def test_no_two_classes_share_a_name():
    files = [*PROJECT_DIR.glob("*.py")]
    files += [f for name in ("lantern", "evaluation") for f in (PROJECT_DIR / name).rglob("*.py")]
    places = defaultdict(list)
    for file in files:
        for name in re.findall(r"(?m)^ *class (\w+)[(:]", file.read_text()):
            places[name].append(str(file.relative_to(PROJECT_DIR)))
    assert "StudentAgent" in places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
