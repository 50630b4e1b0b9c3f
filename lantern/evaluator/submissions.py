"""Find submissions: folders, git revisions, a folder of folders, or a Hugging Face Space."""

import io
import os
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lantern.common.graded_files import ENTRY_POINTS, FOLDER
from lantern.common.text import decode
from lantern.errors import LanternError
from lantern.evaluator.storage import RUNS, TRIALS_FILE, digest, explained, written_outputs
from lantern.settings import PROJECT_DIR, Settings, is_secret

_NOT_PLAY = re.compile(
    r"(.*/)?(\.(?!env$)[^/]*|__pycache__|[^/]*\.(log|out|egg-info)|runs|traces|node_modules)"
    r"|build|dist|docs|evaluation|tests|(README|CHANGELOG|CONTRIBUTING|LICENSE)[^/]*"
    r"|lantern/(cli|evaluator|views|web)"
)
"""Files and folders that cannot affect a move. Every other file is part of the playing code."""
_LARGEST_READ = 8 * 2**20


@dataclass(frozen=True)
class Submission:
    """A folder that should hold `agent.py` and `mcp_server.py`."""

    name: str
    folder: Path

    @property
    def is_lantern(self) -> bool:
        """Whether it is based on Lantern, and so obeys Lantern's settings."""
        return self.folder == FOLDER or (self.folder / "lantern" / "settings.py").is_file()

    def missing(self) -> list[str]:
        return [name for name in ENTRY_POINTS if not (self.folder / name).is_file()]

    def fingerprint(self, ending: str = "") -> str:
        """A hash of its files, or those with this ending. Secrets and outputs are left out."""
        files = dict(_files(self.folder, ""))
        if self.folder == FOLDER != PROJECT_DIR:  # an installed Lantern
            files |= _files(FOLDER.parent, "lantern/")
        outputs = written_outputs() | {digest(b"")}
        digests = (
            (name, _digest_of(file)) for name, file in files.items() if name.endswith(ending)
        )
        return digest(ascii([pair for pair in digests if pair[1] not in outputs]).encode())[:12]


def _files(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir()):
        if _NOT_PLAY.fullmatch(name := prefix + path.name) or not os.access(path, os.R_OK):
            continue
        is_generated = any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", TRIALS_FILE))
        if path.is_file():
            yield name, path
        elif path.is_dir() and not (path.is_symlink() or is_generated):
            yield from _files(path, f"{name}/")


def _digest_of(file: Path) -> str:
    with explained("read", file):
        size = file.stat().st_size
        data = file.read_bytes() if size <= _LARGEST_READ else str(size).encode()
    if file.name == ".env":
        lines = (line.strip() for line in decode(data).splitlines())
        kept = (ln for ln in lines if ln and ln[0] != "#" and not is_secret(ln.split("=")[0]))
        data = "\n".join(kept).encode(errors="replace")
    return digest(data)


def this_lantern(name: str) -> Submission:
    return Submission(name, FOLDER)


def from_folder(folder: Path, name: str | None = None) -> Submission:
    folder = folder.expanduser().resolve()
    submission = Submission(name or folder.name, folder)
    if missing := submission.missing():
        raise LanternError(
            f"{name or folder} has no {' and no '.join(missing)}. Give a submission's own "
            "folder, or --submissions-dir for a folder of them."
        )
    return submission


def from_words(words: Sequence[str]) -> list[Submission]:
    """Each word is a folder or a git revision. If there are several, the words name them."""
    found = {
        word: from_folder(Path(word))
        if Path(word).expanduser().is_dir()
        else from_folder(_export(word, RUNS / "versions"), word)
        for word in words
    }
    if len(found) == 1:
        return [*found.values()]
    return [replace(each, name="working tree" if w == "." else w) for w, each in found.items()]


def _export(revision: str, exports: Path) -> Path:
    """Write out a revision of the working directory's repository, or else of Lantern's."""
    for repository in (Path(), PROJECT_DIR):
        with suppress(FileNotFoundError, subprocess.CalledProcessError):
            asked = ("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
            commit = _git(repository, *asked).decode().strip()
            top = Path(_git(repository, "rev-parse", "--show-toplevel").decode().rstrip("\n"))
            break
    else:
        raise LanternError(
            f"{revision!r} is neither a folder nor a git revision. Give one, such as . or HEAD."
        )
    if not (folder := exports / commit[:12]).exists():
        archive = zipfile.ZipFile(io.BytesIO(_git(top, "archive", "--format=zip", commit)))
        with explained("write", exports):
            exports.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=exports) as draft:
                archive.extractall(whole := Path(draft, "whole"))
                whole.rename(folder)
    within = folder / repository.resolve().relative_to(top.resolve())
    return within if (within / ENTRY_POINTS[0]).exists() else folder


def _git(repository: Path, *arguments: str) -> bytes:
    command = ["git", "-C", str(repository), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


def from_parent(parent: Path) -> list[Submission]:
    """Every folder in `parent`. An incomplete one is included, so that its failure is reported."""
    parent = parent.expanduser()
    if not parent.is_dir():
        raise LanternError(f"{parent} is not a folder. Check the path after --submissions-dir.")
    folders = sorted(
        f for f in parent.iterdir() if f.is_dir() and not f.name.startswith((".", "__"))
    )
    submissions = [Submission(folder.name, folder.resolve()) for folder in folders]
    if all(submission.missing() for submission in submissions):
        raise LanternError(
            f"No folder in {parent} holds agent.py and mcp_server.py. For one submission, use -s."
        )
    return submissions


def from_space(space: str, destination: Path, settings: Settings) -> Submission:
    """Download a Space, given as `user/name` or as its address, into a folder of its commit."""
    from huggingface_hub import HfApi

    space = space.split("/spaces/")[-1].strip("/")
    api = HfApi(token=settings.hf_token.get_secret_value() if settings.hf_token else None)
    try:
        commit = api.space_info(space, timeout=30).sha
        folder = destination / f"{space.replace('/', '--')}-{str(commit)[:12]}"
        api.snapshot_download(space, repo_type="space", revision=commit, local_dir=folder)
    except Exception as error:  # each version of the hub raises its own HTTP library's errors
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise LanternError(
            f"Cannot download the Space {space!r}: {reason.rstrip('.')}. Give its id as "
            "user/name, check the network, and set HF_TOKEN if it is private."
        ) from None
    return from_folder(folder, space)
