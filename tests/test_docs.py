"""Every command, snippet and link in the README and the docs.

Each command of ours goes through its real parser. With --slow it is then run, on the bundled story
for two moves, unless it serves for ever, needs another machine or is a benchmark.
"""

import argparse
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

import lantern
from lantern.settings import PROJECT_DIR
from tests.pages import FENCED, PAGES, blocks_of, copy_project
from tests.scripted import ModelServer, call

OURS = ("python", "python3", "lantern", "make")
OTHERS = ("base64", "cd", "claude", "cp", "dask", "fastmcp", "git", "hf", "kill", "npx", "ollama")
OTHERS += ("pip", "source", "sudo", "uv", "uvx")
"""Programs that are not ours to test. A block that calls any other fails."""
PROGRAM = rf"(?:\w+=\S* +)*(?:\S*\.venv/bin/)?(?:{'|'.join(OURS + OTHERS)})"
ONLY_PARSED = re.compile(r"\b(serve|web)\b|--hf-space|--dask|evaluation\.benchmarks")
TYPED_PAGES = ("evaluation.md", "stories.md")
"""tests/test_manual_commands.py runs each of their commands, and fails if one is added."""

DATA = PROJECT_DIR / "tests" / "data"
BLOCKS = [block for page in PAGES for block in blocks_of(page)]
SHELL = [
    block
    for block in BLOCKS
    if block.language in ("sh", "bash", "shell", "console")
    or (block.language in ("", "text") and re.search(rf"(?m)^(\$ )?{PROGRAM} ", block.text))
]
# tests/test_customising.py makes each edit that the agent's page shows.
PYTHON = [block for block in BLOCKS if block.language == "python" and block.page != "agent.md"]
INLINE = [
    command
    for page in PAGES
    for command in re.findall(r"`([^`]+)`", FENCED.sub("", page.read_text()))
    if re.match(rf"(\.venv/bin/)?({'|'.join(OURS)})\s", command)
]


def label(block):
    return f"{block.page}: {block.text.strip().splitlines()[0][:50]}"


def commands_in(script):
    """The words of each command of ours, as bash reads them. No program is started."""
    record = "{}() {{ printf '%s\\037' {} \"$@\" '\n' >&3; }}"
    stubs = [record.format(name, name) for name in OURS] + [f"{name}() {{ :; }}" for name in OTHERS]
    script = re.sub(r"\S*\.venv/bin/| [<>] \S+", " ", script)
    done = subprocess.run(
        [shutil.which("bash"), "-ec", "\n".join(["exec 3>&1", *stubs, script])],
        env={"PATH": os.devnull, "HOME": "~"},
        capture_output=True,
        text=True,
    )
    if done.returncode or done.stderr:
        return [("unreadable", done.stderr)]  # fails as one test, and not the whole file
    return [tuple(line.split("\x1f")[:-1]) for line in done.stdout.split("\n\x1f")[:-1]]


def commands_on(page):
    """A page's blocks are one script, since a later one may call a function of an earlier one."""
    return commands_in("\n".join(block.text for block in SHELL if block.page == page.name))


COMMANDS = list(dict.fromkeys(words for page in PAGES for words in commands_on(page)))

TYPED_ELSEWHERE = {w for page in PAGES if page.name in TYPED_PAGES for w in commands_on(page)}


def start(words, monkeypatch, after_parsing):
    """Run a command in this process, and give its exit status."""
    program, *words = words
    if program == "lantern":
        words = ["-m", "lantern", *words]
    parse = argparse.ArgumentParser.parse_args
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", lambda *a: after_parsing(parse(*a)))
    monkeypatch.setattr(sys, "path", [*sys.path])
    is_module = words[0] == "-m"
    monkeypatch.setattr(sys, "argv", words[is_module:])
    with pytest.raises(SystemExit) as ending:
        if is_module:
            runpy.run_module(words[1], run_name="__main__")
        else:
            runpy.run_path(str(PROJECT_DIR / words[0]), run_name="__main__")
    return ending.value.code or 0


def is_ours(words):
    """Whether it has a parser of ours. `python -m pip` and `python mcp_server.py` have none."""
    with_parser = r"lantern\b|python3? (-m (lantern( |$)|evaluation)|run_agent|app\.py|evaluation/)"
    return bool(re.match(with_parser, " ".join(words)))


def status_of_parsing(words, monkeypatch):
    if words[0] == "make":
        return subprocess.run(["make", "-nq", *words[1:]], cwd=PROJECT_DIR).returncode // 2
    if is_ours(words):
        return start(words, monkeypatch, lambda _: sys.exit(0))
    assert words[0] in OURS, words
    return int(not (words[1].startswith("-") or (PROJECT_DIR / words[1]).exists()))


pytestmark = pytest.mark.filterwarnings("ignore:.*found in sys.modules")


def test_the_pages_have_commands_and_snippets_to_find():
    assert ("make", "play") in COMMANDS and PYTHON and INLINE
    assert {block.language for block in BLOCKS if block not in SHELL} <= {
        *("python", "json", "inform6", "text", "")
    }


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_a_command_is_taken_by_its_parser(words, monkeypatch):
    assert status_of_parsing(words, monkeypatch) == 0


@pytest.mark.parametrize("command", dict.fromkeys(INLINE))
def test_a_command_in_a_sentence_names_only_what_exists(command, monkeypatch, capsys):
    words = shlex.split(re.sub(r"\.venv/bin/|\[.*\]|\.\.\.", "", command))
    if status_of_parsing(tuple(words), monkeypatch):
        assert re.search("are required|expected (at least )?one", capsys.readouterr().err)


@pytest.fixture(scope="module")
def clone(tmp_path_factory, story):
    """A repository with an edit since its last commit, and a story under a famous name."""
    folder = copy_project(tmp_path_factory.mktemp("docs") / "clone")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=0"]
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    with (folder / "agent.py").open("a") as file:
        file.write("EDITED = True\n")
    (folder / "zork1.z5").write_bytes(story.data)
    shutil.copytree(PROJECT_DIR / "tests/evaluator/cheap", folder.parent / "class" / "cheap")
    return folder


def cheapened(flags, clone):
    """Small values for the large, and things that exist for the reader's own files."""
    another, trace = clone.parent / "class" / "cheap", DATA / "trace-v1.jsonl"
    small = {"game": "skerry", "names": "skerry", "max_steps": 2, "trials": 1, "effort": 0.01}
    small |= {"games_dir": str(clone), "folders": clone, "submissions_dir": another.parent}
    small |= {"show": shutil.copytree(DATA / "run-0.2.0", clone / "stored", dirs_exist_ok=True)}
    if hasattr(flags, "other"):
        small |= {"trace": trace, "other": trace}
    for name, value in small.items():
        if given := getattr(flags, name, None):
            setattr(flags, name, [value] if isinstance(given, list) else value)
    if hasattr(flags, "trials") and not flags.show:  # the evaluator's defaults are large too
        flags.game, flags.trials, flags.yes = ["skerry"], 1, True
        flags.effort = flags.effort or [0.01] * getattr(flags, "quick", False)
    for word in [
        *(getattr(flags, "submission", None) or ()),
        *map(vars(flags).get, ("old", "new")),
    ]:
        if word not in (None, "main") and not word.startswith("HEAD") and not os.path.exists(word):
            shutil.copytree(another, word)
    return flags


@pytest.mark.parametrize(
    "words",
    [
        w
        for w in COMMANDS
        if is_ours(w) and w not in TYPED_ELSEWHERE and not ONLY_PARSED.search(" ".join(w))
    ],
    ids=" ".join,
)
@pytest.mark.slow
def test_a_command_runs(words, clone, monkeypatch):
    monkeypatch.chdir(clone)
    with ModelServer([call(action="north"), call(action="wait")]) as model:
        level = "peek" if "--policy" in words else "none"
        cheap = {"LOOKAHEAD": level, "SEARCH_EFFORT": "0.01", "LLM_BASE_URL": model.url}
        for name, value in cheap.items():
            monkeypatch.setenv(name, value)
        words = [re.sub(r"https?://[^,]+", model.url, word) for word in words]
        assert start(words, monkeypatch, lambda flags: cheapened(flags, clone)) == 0


@pytest.mark.parametrize("block", PYTHON, ids=label)
@pytest.mark.slow
def test_a_snippet_is_quoted_from_a_graded_file_or_runs(block, clone):
    if any(block.text in (clone / name).read_text() for name in ("agent.py", "mcp_server.py")):
        return
    from_a_trace = "game_seed, commands = 1, ['north']\n"
    command = [sys.executable, "-c", from_a_trace + block.text]
    done = subprocess.run(command, cwd=clone, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if block.page == "api.md":
        assert done.stdout in ("Shingle Beach 0\n", "5 moves\n")


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language == "json"], ids=label)
def test_a_json_block_is_json(block):
    assert json.loads(block.text)


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, PROJECT_DIR / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)', FENCED.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_pages_that_the_code_names_exist():
    files = [*PROJECT_DIR.glob("*.py"), PROJECT_DIR / ".env.example"]
    files += [
        file for name in ("lantern", "evaluation") for file in (PROJECT_DIR / name).rglob("*.py")
    ]
    named = {(page, f.name) for f in files for page in re.findall(r"docs/\w+\.md", f.read_text())}
    assert [pair for pair in named if not (PROJECT_DIR / pair[0]).exists()] == []


def test_the_api_page_names_every_public_name():
    page = (PROJECT_DIR / "docs" / "api.md").read_text()
    table = " ".join(re.findall(r"(?m)^\| (`.*?) \|", page.partition("##")[0]))
    assert set(re.findall(r"`(\w+)", table)) == set(lantern.__all__)
    assert all(getattr(lantern, name).__name__ == name for name in lantern.__all__)
