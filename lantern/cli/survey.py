"""`lantern survey`: open every story in some folders, and list what could not be read."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lantern.common.text import printable
from lantern.engine import score_text
from lantern.engine.library import SUFFIXES
from lantern.engine.process import Engine
from lantern.engine.story import read_story
from lantern.engine.turn import UNKNOWN, GameTurn
from lantern.errors import LanternError

_OPENING_MOVES = 12
_ANSWERS = ("no", "yes", "1")
_MOVES = ("look", "north", "south", "east", "west", "look")


@dataclass(frozen=True)
class Verdict:
    """What was read from one story. It is not a fault if the story itself shows no score."""

    summary: str = ""
    faults: tuple[str, ...] = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="FOLDER", help="a folder of stories, or one story"
    )


def main(arguments: argparse.Namespace) -> int:
    files = [file for folder in arguments.folders for file in _stories_in(folder)]
    failed = 0
    for file in files:
        verdict = survey(file)
        failed += bool(verdict.faults)
        facts = "; ".join(filter(None, [*verdict.faults, verdict.summary]))
        print(printable(f"{'FAIL' if verdict.faults else 'ok':4} {file.name}: {facts}"), flush=True)
    print(f"{len(files) - failed} of {len(files)} stories were read.")
    return 1 if failed else 0


def survey(file: Path) -> Verdict:
    """Play a few moves, and compare what is reported with what the story says when asked."""
    try:
        story = read_story(file)
        with Engine(story) as engine:
            _get_past_opening(engine)
            for command in _MOVES:
                _play_if_harmless(engine, command)
            verdict = _judge(engine)
    except LanternError as error:
        return Verdict(faults=(str(error),))
    return Verdict("; ".join(filter(None, [verdict.summary, story.notice])), verdict.faults)


def _stories_in(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder]
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES)
    except OSError as error:
        raise LanternError(
            f"Cannot read {str(folder)!r}: {error.strerror}. Name a folder of stories."
        ) from None
    if not files:
        raise LanternError(f"{str(folder)!r} holds no file that ends in {', '.join(SUFFIXES)}.")
    return files


def _get_past_opening(engine: Engine) -> None:
    """Answer questions and press keys until the story takes commands in a room."""
    for _ in range(_OPENING_MOVES):
        if engine.turn.game_over or (_has_room(engine.turn) and _takes_commands(engine)):
            return
        tries = ("",) if engine.turn.awaiting_key else (*_ANSWERS, "wait")
        ignored = _peek(engine, "qqzq")
        heeded = [c for c in tries if (then := _peek(engine, c)) and then.text != _text(ignored)]
        if not any(_play_if_harmless(engine, command) for command in [*heeded, tries[-1]]):
            return


def _takes_commands(engine: Engine) -> bool:
    replies = {_text(_peek(engine, command)) for command in ("look", "score", "qqzq")}
    return not engine.turn.awaiting_key and len(replies) > 1


def _play_if_harmless(engine: Engine, command: str) -> bool:
    then = _peek(engine, command)
    if then is None or then.game_over or then.died:
        return False
    engine.play(command)
    return True


def _judge(engine: Engine) -> Verdict:
    if engine.turn.game_over:
        return Verdict(faults=("it ends before any move",))
    for _ in range(_OPENING_MOVES):
        if not (engine.turn.awaiting_key and _play_if_harmless(engine, "")):
            break
    turn = engine.turn
    if turn.awaiting_key and not _has_room(turn):
        return Verdict("it takes single keys and no commands, so it shows no room or score")
    score = "no score" if turn.score is None else f"score {turn.score}"
    score += "" if turn.max_score is None else f" of {turn.max_score}"
    summary = "; ".join(filter(None, [turn.room_name, score, turn.score_note]))
    return Verdict(summary, tuple(_faults(engine)))


def _faults(engine: Engine) -> Iterator[str]:
    turn, reply = engine.turn, _text(_peek(engine, "score"))
    if not _has_room(turn):
        yield "no room was found"
    stated = score_text.in_reply(reply)
    if stated and not turn.score_note:
        if stated.score != turn.score:
            yield f"it states a score of {stated.score}"
        elif stated.maximum and turn.max_score is None:
            yield f"it states a maximum of {stated.maximum}"
    elif turn.score is None and any(map(str.isdigit, reply)) and not engine.turn.awaiting_key:
        yield f"no score was found in {' '.join(reply.split())[:80]!r}"


def _has_room(turn: GameTurn) -> bool:
    return turn.dark or (turn.room is not None and turn.room_name != UNKNOWN)


def _peek(engine: Engine, command: str) -> GameTurn | None:
    with suppress(LanternError):
        return engine.peek(command)
    return None


def _text(turn: GameTurn | None) -> str:
    return turn.text if turn else ""
