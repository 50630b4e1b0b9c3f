"""Find a version of Lantern: a folder, or a revision of this git repository."""

import io
import subprocess
import tempfile
import zipfile
from pathlib import Path

from evaluation.files import explained
from evaluation.planning.submissions import Submission, from_folder
from lantern.errors import LanternError


def find_version(word: str, repository: Path, exports: Path) -> Submission:
    """A folder is used where it lies. A revision is written out once, into `exports`."""
    if Path(word).expanduser().is_dir():
        return Submission(word, from_folder(Path(word)).folder)
    revision = ("rev-parse", "--verify", "--end-of-options", f"{word}^{{commit}}")
    commit = _git(repository, word, *revision).decode().strip()
    folder = exports / commit[:12]
    if not folder.exists():
        archive = _git(repository, word, "archive", "--format=zip", commit)
        with explained("write", exports):
            exports.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=exports) as draft:
                zipfile.ZipFile(io.BytesIO(archive)).extractall(whole := Path(draft, "whole"))
                whole.rename(folder)
    return from_folder(folder, word)


def _git(repository: Path, word: str, *arguments: str) -> bytes:
    try:
        command = ["git", "-C", str(repository), *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise LanternError(f"{word!r} is not a folder, and a revision needs git.") from None
    except subprocess.CalledProcessError:
        raise LanternError(
            f"{word!r} is neither a folder nor a git revision of {repository}. "
            "Give one, such as . or HEAD."
        ) from None
