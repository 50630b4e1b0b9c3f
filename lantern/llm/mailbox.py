"""A folder through which prompts and their replies pass, as numbered text files."""

import asyncio
import atexit
import fcntl
import functools
import os
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from lantern.common.files import write_atomically
from lantern.common.text import decode, printable
from lantern.errors import LanternError
from lantern.llm.model import MAX_REPLY_BYTES, ModelUnavailable

POLL_SECONDS = 0.05
WHOLE_CALL_SECONDS = 0.2
"""How long a reply that ends with its closing brace must lie unchanged before it is taken."""
OTHER_REPLY_SECONDS = 2.0
"""The same for any other, which may be only half written."""
DONE = "done.txt"

_OURS = re.compile(r"(?i)\d{4,}\.(?:prompt|reply)(?:\.\w+){0,2}|done\.txt")


class Mailbox:
    """One process has the folder until it ends, and then leaves `done.txt` there."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._asked = folder, 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._put_earlier_files_aside()
            except OSError:
                os.close(self._lock)
                raise
        except BlockingIOError:
            raise LanternError(
                f"LLM_MANUAL_DIR: another run is using {folder}. Give each its own folder."
            ) from None
        except OSError as error:
            raise LanternError(
                f"LLM_MANUAL_DIR: cannot use {folder}: {error.strerror}. "
                "Name a folder you can write to."
            ) from None
        atexit.register(self._say_done)

    @staticmethod
    @functools.cache
    def at(folder: Path) -> "Mailbox":
        """This process's mailbox in that folder, whose numbers go on from run to run."""
        return Mailbox(folder)

    async def ask(self, prompt: str) -> str:
        self._asked += 1
        number = f"{self._asked:04}"
        self._write(f"{number}.prompt.txt", prompt)
        if self._asked == 1:
            _tell(f"Prompts are in {self._folder}. Answer 0001.prompt.txt in 0001.reply.txt.")
        seen, since = "", time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            text = self._reply(number)
            is_rich_text = text.startswith(("{\\rtf", "PK\x03\x04"))
            if text != seen:
                seen, since = text, time.monotonic()
                if is_rich_text:
                    _tell(f"Reply {number} is not plain text. Save it again as plain text.")
            elif text and not is_rich_text and time.monotonic() - since >= _settling_time(text):
                return re.sub(r"\r\n?", "\n", text).strip()

    def _reply(self, number: str) -> str:
        """An editor may change the name's case or its ending. Nothing yet reads as empty."""
        name = re.compile(rf"(?i){number}\.reply(?:\.(?:txt|md|rtf)){{0,2}}")
        with suppress(FileNotFoundError):  # an editor is replacing it
            saved = [
                self._folder / file for file in os.listdir(self._folder) if name.fullmatch(file)
            ]
            if files := [path for path in saved if path.is_file()]:
                with max(files, key=os.path.getmtime).open("rb") as file:
                    return decode(file.read(MAX_REPLY_BYTES))
        if not self._folder.is_dir():
            raise ModelUnavailable(f"The manual model's folder {self._folder} is gone.")
        return ""

    def _put_earlier_files_aside(self) -> None:
        if earlier := [path for path in self._folder.iterdir() if _OURS.fullmatch(path.name)]:
            aside = tempfile.mkdtemp(prefix=time.strftime("earlier-%Y%m%d-"), dir=self._folder)
            for path in earlier:
                path.rename(Path(aside, path.name))

    def _write(self, name: str, text: str) -> None:
        write_atomically(self._folder / name, text.encode(errors="replace"))

    def _say_done(self) -> None:
        with suppress(OSError):
            if self._folder.is_dir():
                self._write(DONE, "Lantern has ended. No more prompts will come.\n")


def _settling_time(text: str) -> float:
    is_whole = text.rstrip("`\r\n ").endswith("}") and text.count("{") == text.count("}")
    return WHOLE_CALL_SECONDS if is_whole else OTHER_REPLY_SECONDS


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
