"""Sit between an agent and its server on stdio, to record the moves and enforce the budget.

Usage: tap.py MAX_STEPS SERVER_COMMAND..., in the trial's scratch folder. It appends events to
`wire.jsonl`, and creates the file `stop` when there is no point in going on.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

MAX_REFUSALS = 10
GRACE_SECONDS = 2


class Tap:
    """A move is a `play_action` call answered without an error, and not for the practice copy."""

    def __init__(self, budget: int, to_server: IO[bytes], log: IO[str]) -> None:
        self.budget = budget
        self.to_server = to_server
        self.log = log
        self.lock = threading.Lock()
        self.pending: dict[str, str] = {}
        self.moves = 0
        self.refusals = 0

    def from_agent(self, line: bytes) -> None:
        message = parse(line)
        if message.get("method") == "tools/call":
            with self.lock:
                if not self.admit(message["id"], message["params"]):
                    return
        self.to_server.write(line)
        self.to_server.flush()

    def admit(self, call_id: object, call: dict[str, Any]) -> bool:
        if call["name"] != "play_action":
            self.record("tool", call["name"])
            return True
        arguments = call.get("arguments") or {}
        action = str(arguments.get("action", next(iter(arguments.values()), "")))
        if self.moves + len(self.pending) < self.budget:
            self.pending[repr(call_id)] = action
            return True
        if self.refusals < MAX_REFUSALS:
            self.refusals += 1
            self.record("overrun", action)
            text = f"The budget of {self.budget} moves is spent. Return your result."
            result = {"content": [{"type": "text", "text": text}], "isError": True}
            reply = {"jsonrpc": "2.0", "id": call_id, "result": result | {"resultType": "complete"}}
            to_agent(json.dumps(reply).encode() + b"\n")
        else:
            Path("stop").touch()
        return False

    def from_server(self, line: bytes) -> None:
        noise = b""
        if not parse(line):
            start = line.find(b'{"jsonrpc"')
            whole = start >= 0 and parse(line[start:])
            noise, line = (line[:start], line[start:]) if whole else (line, b"")
        message = parse(line)
        with self.lock:
            if noise:
                self.record("noise", noise[:200].decode(errors="replace").strip())
            if "method" not in message and repr(message.get("id")) in self.pending:
                self.settle(self.pending.pop(repr(message["id"])), message)
            to_agent(line)

    def settle(self, action: str, reply: dict[str, Any]) -> None:
        result = reply.get("result") or {}
        text = "\n".join(part.get("text", "") for part in result.get("content", ()))
        if "error" in reply or result.get("isError"):
            self.record("error", action, text or str(reply.get("error", {}).get("message")))
        elif isinstance(data := result.get("structuredContent"), dict) and data.get("practice"):
            self.record("tool", "play_action in the practice copy")
        else:
            self.moves += 1
            self.record("move", action, text)

    def record(self, kind: str, subject: str, reply: str = "") -> None:
        print(json.dumps([kind, subject, reply]), file=self.log, flush=True)


def parse(line: bytes) -> dict[str, Any]:
    """The JSON-RPC message on a line. Empty if the line is anything else."""
    with contextlib.suppress(ValueError):
        message = json.loads(line)
        if isinstance(message, dict) and "jsonrpc" in message:
            return message
    return {}


def to_agent(line: bytes) -> None:
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()


def main(budget: int, command: list[str]) -> None:
    with open("server.log", "ab") as errors, open("wire.jsonl", "a") as log:
        pipe = subprocess.PIPE
        server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors)
        assert server.stdin and server.stdout
        tap, replies, agent_left = Tap(budget, server.stdin, log), server.stdout, threading.Event()

        def carry_requests() -> None:
            with contextlib.suppress(BrokenPipeError):
                for line in sys.stdin.buffer:
                    tap.from_agent(line)
                agent_left.set()
                tap.to_server.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(GRACE_SECONDS)
            server.kill()

        def carry_replies() -> None:
            for line in replies:
                tap.from_server(line)

        threading.Thread(target=carry_requests, daemon=True).start()
        (reader := threading.Thread(target=carry_replies, daemon=True)).start()
        status = server.wait()
        reader.join(GRACE_SECONDS)
        if not agent_left.is_set():
            tap.record("exit", str(status))
            Path("stop").touch()
    os.killpg(0, signal.SIGKILL)  # the tap, and whatever the server left running


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
