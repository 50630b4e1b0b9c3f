"""A Space installs what the package needs."""

import re

from lantern.settings import PROJECT_DIR


def test_requirements_are_the_packages_dependencies():
    project = (PROJECT_DIR / "pyproject.toml").read_text()
    dependencies = re.findall(r'"(.+)"', re.search(r"(?ms)^dependencies = \[(.*?)^]", project)[1])
    lines = (PROJECT_DIR / "requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == dependencies
