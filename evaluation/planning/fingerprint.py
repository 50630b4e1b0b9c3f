"""A hash of what decides a submission's moves. Comments, docs and displays are no part of it."""

import ast
import hashlib
import os
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from lantern.settings import is_secret

_PROSE = (".txt", ".md")
_SOURCE_SUFFIXES = (*_PROSE, ".py", ".toml", ".yaml", ".yml", ".jinja", ".b64")
_NOT_PLAY = {"build", "docs", "evaluation", "node_modules", "runs", "tests", "traces"}
_NOT_LANTERNS_PLAY = re.compile(
    r"lantern/(cli|views|web)/.*|lantern/__\w+__\.py"
    r"|app\.py|run_agent\.py|pyproject\.toml|requirements[^/]*\.txt|[^/]*\.egg-info/.*"
)
_DOC = re.compile(r"(README|CHANGELOG|CONTRIBUTING|LICENSE)\.\w+")
_WITH_COMMENTS = (".env", "verbs.txt")


def fingerprint(folder: Path, is_lantern: bool, with_prose: bool = True) -> str:
    """The same on every version of Python. Secrets in `.env` are left out."""
    names = (file.relative_to(folder) for file in _source_files(folder))
    sources = {
        name: _content(folder / name)
        for name in names
        if not (is_lantern and _NOT_LANTERNS_PLAY.fullmatch(name.as_posix()))
    }
    dotenv = _content(folder / ".env") if (folder / ".env").is_file() else b""
    code = dotenv + b"".join(text for name, text in sources.items() if name.suffix not in _PROSE)
    digest = hashlib.sha256()
    for name, text in sources.items():
        if name.suffix not in _PROSE or (with_prose and _is_named(name, code)):
            digest.update(f"{name.as_posix()}\0".encode(errors="replace") + text + b"\0")
    for line in dotenv.splitlines():
        if not is_secret(line.partition(b"=")[0].decode("latin-1")):
            digest.update(line + b"\n")
    return digest.hexdigest()[:12]


def _is_named(file: Path, code: bytes) -> bool:
    """Whether the code may read it: a prompt, and not a report or the user's notes."""
    words = [file.name, *(f"{mark}{file.suffix}'" for mark in "'*/")]
    words += [f"{a}{folder}{b}" for folder in file.parts[:-1] for a in "'/" for b in "'/"]
    return file.parts[0] == "lantern" or any(ascii(w)[1:-1].encode() in code for w in words)


def _source_files(folder: Path) -> Iterator[Path]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(
            child
            for child in children
            if child not in _NOT_PLAY
            and not child.startswith((".", "__"))
            and not Path(parent, child, "pyvenv.cfg").exists()
        )
        for file in (Path(parent, name) for name in sorted(names)):
            if file.suffix in _SOURCE_SUFFIXES and not _DOC.fullmatch(file.name) and file.is_file():
                yield file


def _content(file: Path) -> bytes:
    if file.suffix == ".py":
        return _program(file.read_bytes())
    lines = file.read_bytes().splitlines()
    if file.name in _WITH_COMMENTS:
        lines = [line for line in lines if line.strip() and not line.lstrip().startswith(b"#")]
    return b"\n".join(lines)


@lru_cache(maxsize=1024)
def _program(source: bytes) -> bytes:
    """The syntax tree, spelled out. A file that does not parse stands for itself."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _spelled(ast.parse(source)).encode()
    except (SyntaxError, ValueError, RecursionError):
        return source


def _spelled(node: object) -> str:
    """Unlike `ast.dump`, this leaves out the empty fields and parts that newer Pythons add."""
    if isinstance(node, list):
        return f"[{','.join(map(_spelled, node))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = []
    for name, value in ast.iter_fields(node):
        if isinstance(value, list) and not _is_tool(node):
            value = [item for item in value if not _says_nothing(item, node)]
        if value not in (None, []):
            fields.append(f"{name}={_spelled(value)}")
    return f"{type(node).__name__}({','.join(fields)})"


def _says_nothing(item: object, parent: ast.AST) -> bool:
    match item:
        case ast.Expr(value=ast.Constant(value=str())):
            return True
        case ast.Constant(value=""):
            return isinstance(parent, ast.JoinedStr)
    return False


def _is_tool(node: ast.AST) -> bool:
    """A tool's docstring is its description, which is part of the model's prompt."""
    decorators = getattr(node, "decorator_list", ())
    return any(re.match(r"(\w+\.)*tool\b", ast.unparse(each)) for each in decorators)
