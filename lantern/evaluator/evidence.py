"""Read what a trial's processes left in its scratch folder, with every secret blanked."""

import difflib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from lantern.agent.records import Step, Summary
from lantern.agent.trace import Trace, read_trace
from lantern.common.game_commands import normalise
from lantern.errors import LanternError
from lantern.evaluator.records import Account, Claim
from lantern.evaluator.referee import WireCall
from lantern.protocol import Status

MAX_LOG_CHARACTERS = 200_000
_ACTION_IN_CALL = re.compile(r"""(?:['"]action['"]: *|action=|play_action\()(['"])(.*?)\1""")


class Evidence:
    """The recorded tool calls, the agent's report, the logs, and the trace if there is one."""

    def __init__(self, folder: Path, secrets: Collection[str]) -> None:
        self._folder, self._secrets = folder, secrets
        self.wire: dict[str, list[WireCall]] = defaultdict(list)
        """The tap's events, by kind."""
        for line in self._read("wire.jsonl").splitlines():
            with suppress(ValueError):  # the last line of a tap that was killed
                kind, subject, reply = json.loads(line)
                self.wire[kind].append(WireCall(_encodable(subject), _encodable(reply)))
        self._report: dict[str, Any] = json.loads(self._read("player.json") or "{}")
        self._claimed: dict[str, Any] = self._report.get("claim", {})
        self.claim = (
            Claim.model_validate({name: self._claimed[name] for name in Claim.model_fields})
            if self._claimed
            else None
        )
        self.claimed_error = _encodable(self._claimed.get("error") or "")
        self.crash = _encodable(self._report.get("crash", ""))
        self.agent_stdout, self.agent_stderr, self.server_stderr = (
            self._read(name)[-MAX_LOG_CHARACTERS:]
            for name in ("agent.out", "agent.log", "server.log")
        )
        self.trace: Trace | None = None
        self.trace_text = ""
        for path in sorted(folder.glob("traces/*.jsonl"))[-1:]:
            with suppress(LanternError):
                path.write_text(text := self._read(path.relative_to(folder)), encoding="utf-8")
                self.trace, self.trace_text = read_trace(path), text
        self.end = self.trace.summary if self.trace else None
        """How the run ended, if a Lantern played it."""
        with suppress(ValueError):
            self.end = self.end or Summary.model_validate(self._report.get("summary"))
        self.moves = self._moves()
        """The moves that the tap recorded, with those that the trace says another tool played."""

    @property
    def output(self) -> str:
        """Everything that was printed, under headings."""
        streams = {
            "agent's stdout": self.agent_stdout,
            "agent's stderr": self.agent_stderr,
            "server's stderr": self.server_stderr,
        }
        return "".join(f"--- {name}\n{text}\n" for name, text in streams.items() if text.strip())

    def account(self) -> Account:
        facts: dict[str, object] = {"thoughts": self._thoughts()}
        tools = ["play_action"] * len(self.moves) + [call.action for call in self.wire["tool"]]
        if "status" in self._report and tools[-1:] == ["status"]:
            tools.pop()  # the evaluator made that call, after the agent had finished
        if trace := self.trace:
            asked = {"policy", "lookahead", "read_code", "model", "model_alone"}
            facts |= trace.header.model_dump(include=asked)
            facts["chosen_by"] = self._by_move(
                [(s.chooser, s.move.action) for s in trace.steps if s.move]
            )
            tools = [tool_of(step) for step in trace.steps]
            tools += ["rehearse" for step in trace.steps for _ in step.rehearsals]
        facts["tool_calls"] = dict(Counter(tools).most_common())
        if end := self.end:
            facts |= end.model_dump(include={"simulated_commands", "model_moves"})
            sent, received = end.usage.prompt_tokens, end.usage.completion_tokens
            facts |= {"model_calls": end.usage.calls, "tokens": sent + received}
            facts |= {"tokens_in": sent, "tokens_out": received}
        with suppress(ValueError):  # only a Lantern server's status fits
            status = Status.model_validate(self._report.get("status"))
            facts |= status.model_dump(include={"lookahead", "simulated_commands"})
            # A server that has no such setting always reads the code.
            facts["read_code"] = status.read_code or "read_code" not in status.model_fields_set
        return Account.model_validate(facts)

    def _moves(self) -> list[WireCall]:
        """Add the trace's moves, but only if it holds every move that the tap saw, in order."""
        seen = self.wire["move"]
        told = [
            WireCall(_encodable(move.action), _encodable(move.text))
            for move in (self.trace.moves if self.trace else ())
        ]
        actions = (normalise(call.action) for call in told)
        holds_all = len(told) > len(seen) and all(normalise(c.action) in actions for c in seen)
        return told if holds_all else seen

    def _thoughts(self) -> list[str]:
        if self.trace:
            history = [(s.thought, s.move.action) for s in self.trace.steps if s.move]
        else:
            history = [
                (thought, match[2] if (match := _ACTION_IN_CALL.search(call)) else call)
                for thought, call in self._claimed.get("history", ())
            ]
        return self._by_move(history)

    def _by_move(self, history: list[tuple[str, str]]) -> list[str]:
        """Match what the agent reported about each command to the moves, which may differ in
        number.
        """
        played, told = [call.action for call in self.moves], [a for _, a in history]
        thoughts = [""] * len(played)
        for at, start, size in difflib.SequenceMatcher(
            None, played, told, False
        ).get_matching_blocks():
            thoughts[at : at + size] = [
                _encodable(t[:2000]) for t, _ in history[start : start + size]
            ]
        return thoughts if any(thoughts) else []

    def _read(self, name: str | Path) -> str:
        path = self._folder / name
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text.replace(str(self._folder), ".")


def tool_of(step: Step) -> str:
    if step.refusal:
        return "(refused)"
    if step.phase == "study" and step.tool == "play_action":
        return "play_action (practice)"
    return _encodable(step.tool[:60])


def _encodable(text: str) -> str:
    """Make the text valid Unicode. JSON can hold half a surrogate pair, but a file cannot."""
    return text.encode(errors="replace").decode()
