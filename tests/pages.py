"""The manual's pages, their code blocks, and a copy of the project in which to try them."""

import re
import shutil
import textwrap
from typing import NamedTuple

from lantern.settings import PROJECT_DIR

PAGES = [PROJECT_DIR / "README.md", *sorted((PROJECT_DIR / "docs").glob("*.md"))]
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


class CodeBlock(NamedTuple):
    page: str
    language: str
    text: str


def blocks_of(page):
    text = page.read_text()
    assert "```" not in FENCED.sub("", text), f"{page.name} has a block that cannot be read"
    return [
        CodeBlock(page.name, kind, textwrap.dedent(code)) for kind, code in FENCED.findall(text)
    ]


def copy_project(folder):
    """What a clone needs to play."""
    shutil.copytree(PROJECT_DIR / "lantern", folder / "lantern")
    for name in ("agent.py", "mcp_server.py", "run_agent.py"):
        shutil.copy(PROJECT_DIR / name, folder)
    return folder
