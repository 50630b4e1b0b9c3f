"""`--model manual`: a person or a program answers the prompts, at the terminal or in files."""

import asyncio
import os
import select
import sys

from lantern.common.text import plain
from lantern.llm.mailbox import POLL_SECONDS, Mailbox
from lantern.llm.model import MAX_REPLY_BYTES, ModelReply, ModelUnavailable, Prompt, reply_text
from lantern.settings import MANUAL_MODEL, Settings

REPLY_HEADING = "=== REPLY (end it with a blank line) ==="


class ManualModel:
    """It waits for as long as the answer takes, unless LLM_TIMEOUT is set."""

    name = MANUAL_MODEL

    def __init__(self, settings: Settings) -> None:
        self._mailbox = Mailbox.at(settings.llm_manual_dir) if settings.llm_manual_dir else None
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
        page = plain(f"\n{_page(prompt, prompt.system != self._system)}\n{REPLY_HEADING}")
        self._system = prompt.system
        encoding = sys.stdout.encoding or "utf-8"
        print(page.encode(encoding, errors="replace").decode(encoding), flush=True)
        return await _read_paragraph()


def _page(prompt: Prompt, with_system: bool = True) -> str:
    system = f"=== SYSTEM ===\n{prompt.system.strip()}\n\n" if with_system else ""
    return f"{system}=== PROMPT ===\n{prompt.user.strip()}\n"


async def _read_paragraph() -> str:
    """Standard input up to a blank line.

    It is polled, because a thread that waits on it could not be stopped by Ctrl-C, and read a
    byte at a time, so that the next reply stays where it is.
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
