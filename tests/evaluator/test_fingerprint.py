"""Results are tied to what decides the moves, and to nothing else."""

import pytest

from evaluation.planning.submissions import Submission

PROGRAM = '''"""A module."""
WIDTH = 3
"""A constant."""

@mcp.tool(annotations={**READS, "é": None})
async def look(far: bool = False, *, at=None):
    """Look around."""
    return f"{far!r:>{WIDTH}} and {at:.2f}{''}"

class Guide:
    def step(self):
        """Take a step."""
        return 0  # for now
'''
FILES = {
    "agent.py": PROGRAM,
    "lantern/settings.py": "EFFORT = 1\n",
    "lantern/search/actions/verbs.txt": "# By cost.\n0: take *\n",
    "prompt.md": "# Rules\nPlay well.\n",
    "reader.py": 'RULES = open("prompt.md"); MORE = Path("roles").iterdir()',
}


@pytest.fixture
def hashed(tmp_path):
    def hashed(changes):
        for name, text in (FILES | changes).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return Submission("a", tmp_path).fingerprint()

    return hashed


def test_the_hash_is_the_same_on_every_python(hashed):
    assert hashed({}) == "4fe7c55ef3a5"


@pytest.mark.parametrize(
    "changes",
    [
        *({"agent.py": PROGRAM.replace(words, "x")} for words in ("for now", "module", "constant")),
        {"agent.py": PROGRAM.replace('        """Take a step."""\n', "\n").replace("\n", "\r\n")},
        {"lantern/search/actions/verbs.txt": "# Cheapest first.\n\n0: take *\n"},
        *({f"lantern/{part}/new.py": "x = 1"} for part in ("web", "views", "cli")),
        *({name: "x = 1"} for name in ("evaluation/a.py", "tests/a.py", "docs/a.md", "app.py")),
        *({name: "x = 1"} for name in ("README.md", "CHANGELOG.md", "pyproject.toml")),
        *({name: "x = 1"} for name in ("report.md", "notes.txt", "paper/transcripts/a.txt")),
    ],
)
def test_what_decides_no_move_voids_no_result(hashed, changes):
    assert hashed({}) == hashed(changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"agent.py": PROGRAM.replace("return 0", "return None")},
        {"agent.py": PROGRAM.replace("Look around.", "Never call this.")},
        {"agent.py": PROGRAM + "("},
        {"lantern/search/actions/verbs.txt": "1: take *\n"},
        {"lantern/policies/new.py": "x = 1"},
        {"prompt.md": "# Hints\nPlay well.\n"},
        {"roles/critic.txt": "Find fault."},
    ],
)
def test_code_prompts_and_verbs_count(hashed, changes):
    assert hashed({}) != hashed(changes)


def test_any_prose_counts_where_the_code_may_choose_it_by_its_ending(hashed):
    reader = {"reader.py": 'PROMPT = open(f"{role}.txt")'}
    assert hashed(reader) != hashed(reader | {"critic.txt": "Find fault."})
