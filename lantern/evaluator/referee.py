"""Replay recorded moves in a fresh engine, and say where the agent's account differs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lantern.common.game_commands import is_chained, is_menu_choice, is_meta
from lantern.engine import jobs
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.turn import as_move
from lantern.errors import LanternError
from lantern.evaluator.records import Claim, Flag, FlagKind, Measurement, Protocol
from lantern.protocol import Move

_BETWEEN_COMMANDS = re.compile(r"[.;,\n]|\bthen\b", re.IGNORECASE)
_REWIND = re.compile(r"\s*(restart|restore|undo)\b", re.IGNORECASE)
_RESTARTING_TOOL = re.compile(r"new_game|restart|reset|restore|undo|(load|save)_(game|state)")
_STATED_SCORE = re.compile(r"(?:\([+-]\d+ points\)\n)?\[Score: (-?\d+) \| Moves: \d+\]")


@dataclass(frozen=True)
class WireCall:
    """A command as it was seen on the wire, and the server's reply."""

    action: str
    reply: str


@dataclass(frozen=True)
class _Replay:
    measured: Measurement
    pairs: list[tuple[WireCall, Move]]
    refusals: list[str]
    keys: int
    """How many key presses the story's title pages take."""
    score_note: str

    @property
    def faultless(self) -> bool:
        return all(_is_all_of(call.reply, move.text) for call, move in self.pairs)

    @property
    def likeness(self) -> float:
        words = ((_words(call.reply), _words(move.text)) for call, move in self.pairs)
        return sum(len(theirs & ours) / (len(theirs | ours) or 1) for theirs, ours in words)


def measure(
    story: Story, game_seed: int, calls: Sequence[WireCall], protocol: Protocol = "course"
) -> tuple[Measurement, list[Flag]]:
    """Replay with the trial's seed, or with Jericho's if that fits the server's replies better."""
    replay = _replay(story, game_seed, calls, restarts=protocol == "tales")
    if not replay.faultless and protocol == "course":
        # Our engine presses the keys of a title page. Plain Jericho spends the first moves on them.
        rivals = [(None, 0)] + [(seed, replay.keys) for seed in (game_seed, None) if replay.keys]
        others = (_replay(story, seed, calls, spent) for seed, spent in rivals)
        replay = max([replay, *others], key=lambda candidate: candidate.likeness)
    flags = []
    if replay.measured.game_seed != game_seed:
        detail = "the server ignores GAME_SEED, so it was replayed with Jericho's default seed"
        flags.append(Flag(kind="ignored_seed", detail=detail))
    strange = [
        f"move {move.moves} ({_quoted(call.action)}): {difference}"
        for call, move in replay.pairs
        if (difference := _difference(call.reply, move))
    ]
    flags += [*flag("diverged", strange), *flag("not_replayed", replay.refusals)]
    if points := replay.measured.repeated_points:
        flags += flag("repeated_points", [f"{points} points were for things already paid for"])
    if replay.score_note:
        flags += flag("score_note", [replay.score_note])
    return replay.measured, flags


def check_conduct(calls: Sequence[WireCall], other_tools: Sequence[str]) -> list[Flag]:
    """Flag what gets more than one turn out of a move, or steps outside the story."""
    moves = [(c.action, f"move {n} was {_quoted(c.action)}") for n, c in enumerate(calls, 1)]
    restarts = [said for action, said in moves if _rewinds(action)]
    acts = [move for move in moves if not is_menu_choice(move[0])]  # what opened it is judged
    meta = [said for action, said in acts if is_meta(action) and not _rewinds(action)]
    return [
        *flag("chained", [said for action, said in moves if is_chained(action)]),
        *flag("restart", restarts),
        *flag("restart", _called([tool for tool in other_tools if _RESTARTING_TOOL.search(tool)])),
        *flag("meta", meta),
        *flag("meta", _called([tool for tool in other_tools if tool == "hint"])),
    ]


def check_claim(claim: Claim, measured: Measurement) -> Iterator[Flag]:
    """Compare the agent's claim with the replay, skipping facts that the story does not give."""
    names = {"max_score": "maximum", "game_over": "game over"}
    for field in Claim.model_fields:
        said, found = getattr(claim, field), getattr(measured, field)
        is_less_repeats = field == "score" and said + measured.repeated_points == found
        if found is not None and said != found and not is_less_repeats:
            detail = f"{names.get(field, field)}: claimed {said}, measured {found}"
            yield Flag(kind="false_claim", detail=detail)


def flag(kind: FlagKind, instances: Sequence[str]) -> list[Flag]:
    """One flag that gives the first instance and counts the rest. None if there are none."""
    more = f" (and {len(instances) - 1} more)" if len(instances) > 1 else ""
    return [Flag(kind=kind, detail=instances[0] + more)] if instances else []


def _rewinds(action: str) -> bool:
    """Whether any command in the line goes back in the game, as `undo` does and `undo knot`
    doesn't.
    """
    return any(_REWIND.match(part) and is_meta(part) for part in _BETWEEN_COMMANDS.split(action))


def _called(tools: Sequence[str]) -> list[str]:
    return [f"it called {', '.join(map(_quoted, dict.fromkeys(tools)))}"] if tools else []


def _replay(
    story: Story,
    seed: int | None,
    calls: Sequence[WireCall],
    spent: int = 0,
    restarts: bool = False,
) -> _Replay:
    """The first `spent` calls are skipped. With `restarts`, a game that ends begins again."""
    pairs, refusals = [], []
    with Engine(story, seed) as engine:
        transcript = [as_move(engine.opening, "", 0, None)]
        readings = [engine.run(jobs.jericho_score)]
        for number, call in enumerate(calls[spent:], spent + 1):
            if restarts and engine.turn.game_over:
                engine.rewind(0)
            before = engine.turn
            try:
                turn = engine.play(call.action)
            except LanternError as error:
                reason = "the game had ended" if engine.turn.game_over else str(error)
                refusals.append(f"move {number} ({_quoted(call.action)}): {reason}")
            else:
                transcript.append(as_move(turn, call.action, number, before))
                pairs.append((call, transcript[-1]))
                readings += [engine.run(jobs.jericho_score)] if restarts else []
        measured = Measurement(
            game_seed=engine.seed,
            score=engine.turn.score,
            max_score=engine.max_score,
            moves=len(calls),
            rooms=len({move.loc_id for move in transcript} - {None}),
            game_over=engine.turn.game_over,
            transcript=tuple(transcript),
            repeated_points=sum(move.repeated_points for move in transcript),
        )
    if restarts:
        measured = _at_its_highest(measured, readings)
    return _Replay(measured, pairs, refusals, len(engine.opening.typed), engine.turn.score_note)


def _at_its_highest(run: Measurement, readings: Sequence[tuple[int, int] | None]) -> Measurement:
    """The highest score of any game in the run, and the highest that Jericho read."""
    peaks, repeated = [], 0
    for move in run.transcript:
        repeated += move.repeated_points
        if move.score is not None:
            peaks.append((move.score - repeated, repeated))
        repeated = 0 if move.game_over else repeated
    facts: dict[str, int] = {"restarts": sum(move.game_over for move in run.transcript[:-1])}
    if peaks:
        earned, repeated = max(peaks)
        facts |= {"score": earned + repeated, "repeated_points": repeated}
    if jerichos := max(filter(None, readings), default=None):
        facts["jericho_score"], facts["jericho_max_score"] = jerichos
    return run.model_copy(update=facts)


def _is_all_of(reply: str, text: str) -> bool:
    """Whether the reply is the game's text, with nothing added but a closing score."""
    return _words(_STATED_SCORE.split(reply)[0]) == _words(text)


def _difference(reply: str, move: Move) -> str:
    """Describe a reply that plainly differs from the replay. Added or cut text does not count."""
    stated = _STATED_SCORE.findall(reply)
    if stated and move.score is not None and int(stated[-1]) != move.score:
        return f"the server gave the score as {stated[-1]}, and the engine as {move.score}"
    theirs, ours = _words(_STATED_SCORE.sub("", reply)), _words(move.text)
    alike = 2 * len(theirs & ours) >= min(len(theirs), len(ours))
    return "" if alike else "the server's reply is not the engine's"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", text.lower()))


def _quoted(text: str) -> str:
    return repr(text[:60])
