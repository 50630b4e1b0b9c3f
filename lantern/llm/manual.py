"""`--model manual`: a person or a program answers the prompts, at the terminal or in files."""

import asyncio
import atexit
import fcntl
import functools
import os
import re
import select
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from lantern.common.files import write_atomically
from lantern.common.text import decode, plain, printable
from lantern.errors import LanternError
from lantern.llm.model import MAX_REPLY_CHARACTERS, ModelReply, ModelUnavailable, Prompt, reply_text
from lantern.settings import MANUAL_MODEL, Settings

REPLY_HEADING = "=== REPLY (end it with a blank line) ==="
MAX_REPLY_BYTES = 4 * MAX_REPLY_CHARACTERS
POLL_SECONDS = 0.05

_OUR_FILES = re.compile(r"(?i)\d{4,}\.(?:prompt|reply)(?:\.\w+){0,2}|done\.txt")


class ManualModel:
    """Waits for as long as the answer takes, unless LLM_TIMEOUT is set."""

    name = MANUAL_MODEL

    def __init__(self, settings: Settings) -> None:
        self._mailbox = _mailbox_at(settings.llm_manual_dir) if settings.llm_manual_dir else None
        self._timeout = settings.llm_timeout if "llm_timeout" in settings.model_fields_set else None
        self._system = ""

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        answer = self._mailbox.ask(_page(prompt)) if self._mailbox else self._ask_terminal(prompt)
        try:
            return ModelReply(text=reply_text(await asyncio.wait_for(answer, self._timeout)))
        except asyncio.TimeoutError:
            raise ModelUnavailable(f"No reply came in {self._timeout:g} s (LLM_TIMEOUT).") from None
        except (OSError, ValueError) as error:
            raise ModelUnavailable(f"The manual model cannot be reached: {error}.") from None

    async def _ask_terminal(self, prompt: Prompt) -> str:
        """Leave out what is already on the screen: the same system prompt, and earlier turns."""
        page = _page(prompt.model_copy(update={"history": ()}), prompt.system != self._system)
        self._system, encoding = prompt.system, sys.stdout.encoding or "utf-8"
        shown = plain(f"\n{page}\n{REPLY_HEADING}").encode(encoding, errors="replace")
        print(shown.decode(encoding), flush=True)
        return await _read_paragraph()


def _page(prompt: Prompt, with_system: bool = True) -> str:
    parts = [("SYSTEM", prompt.system)] if with_system else []
    for user, reply in prompt.history:
        parts += [("EARLIER PROMPT", user), ("YOUR REPLY", reply)]
    parts.append(("PROMPT", prompt.user))
    return "\n".join(f"=== {title} ===\n{text.strip()}\n" for title, text in parts)


async def _read_paragraph() -> str:
    """Read standard input up to a blank line.

    It is polled, because Ctrl-C could not stop a thread that waits on it. It is read one byte at
    a time, so that the next reply stays unread.
    """
    if sys.stdin is None:
        raise OSError("there is no input")
    data, line = bytearray(), bytearray()
    for _ in range(MAX_REPLY_BYTES):
        while not select.select([sys.stdin], [], [], 0)[0]:
            await asyncio.sleep(POLL_SECONDS)
        byte = os.read(sys.stdin.fileno(), 1)
        line += byte
        if byte in (b"\n", b""):
            data += line if line.strip() else b""
            if data and not (byte and line.strip()):
                return data.decode(errors="replace").replace("\r\n", "\n").strip()
            if not byte:
                raise ModelUnavailable("The manual model's input has ended.")
            line.clear()
    raise ModelUnavailable(f"A reply ran past {MAX_REPLY_BYTES:,} bytes with no blank line.")


class Mailbox:
    """A folder of numbered prompts and replies. One process holds it until it exits."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._asked = folder, 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if earlier := [path for path in folder.iterdir() if _OUR_FILES.fullmatch(path.name)]:
                aside = tempfile.mkdtemp(prefix=time.strftime("earlier-%Y%m%d-"), dir=folder)
                for path in earlier:
                    path.rename(Path(aside, path.name))
        except BlockingIOError:
            os.close(self._lock)
            raise LanternError(
                f"LLM_MANUAL_DIR: another run is using {folder}. Give each its own folder."
            ) from None
        except OSError as error:
            raise LanternError(
                f"LLM_MANUAL_DIR: cannot use {folder}: {error.strerror}. "
                "Name a folder you can write to."
            ) from None
        atexit.register(self._say_done)

    async def ask(self, prompt: str) -> str:
        """Write the prompt, and return the reply once its file has stopped changing."""
        self._asked += 1
        number = f"{self._asked:04}"
        write_atomically(self._folder / f"{number}.prompt.txt", prompt.encode(errors="replace"))
        if self._asked == 1:
            how = f"Prompts are in {self._folder}. Answer 0001.prompt.txt in 0001.reply.txt."
            print(printable(how), file=sys.stderr, flush=True)
        seen, since = "", time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            text = self._reply(number)
            is_whole = text.rstrip("`\r\n ").endswith("}") and text.count("{") == text.count("}")
            if text != seen:
                seen, since = text, time.monotonic()
            elif text and time.monotonic() - since >= (0.2 if is_whole else 2):
                return re.sub(r"\r\n?", "\n", text).strip()

    def _reply(self, number: str) -> str:
        """The reply file's text so far. An editor may have changed the name's case or ending."""
        if not self._folder.is_dir():
            raise ModelUnavailable(f"The manual model's folder {self._folder} is gone.")
        name = re.compile(rf"(?i){number}\.reply(?:\.(?:txt|md)){{0,2}}")
        with suppress(FileNotFoundError):  # an editor is replacing the file
            if files := [path for path in self._folder.iterdir() if name.fullmatch(path.name)]:
                with max(files, key=os.path.getmtime).open("rb") as file:
                    return decode(file.read(MAX_REPLY_BYTES))
        return ""

    def _say_done(self) -> None:
        with suppress(OSError):
            (self._folder / "done.txt").write_text(
                "Lantern has ended. No more prompts will come.\n"
            )


_mailbox_at = functools.cache(Mailbox)
"""Runs in one process share a folder's mailbox, so that its numbers carry on."""
