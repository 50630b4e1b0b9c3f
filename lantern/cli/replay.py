"""`lantern replay`: show a trace again and check it against a fresh engine, or compare two."""

import argparse
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lantern import __version__
from lantern.agent.trace import Trace, read_trace
from lantern.common.text import clip, count, plain
from lantern.engine.library import find_story, find_story_by_name
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.turn import GameTurn
from lantern.errors import LanternError
from lantern.protocol import Move
from lantern.settings import Settings, load_settings
from lantern.views.terminal import Transcript, known, run_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, help="a .jsonl file that a run wrote")
    parser.add_argument("other", type=Path, nargs="?", help="a second trace to compare with")
    parser.add_argument("-g", "--game", help="the story, if it is not found by the trace's name")
    parser.add_argument("--games-dir", metavar="DIR", help="a folder of story files")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("-q", "--quiet", action="store_true", help="leave out the steps")
    view.add_argument("--prompts", action="store_true", help="show each prompt and reply too")
    view.add_argument("--text", action="store_true", help="only the game, as plain text")


def main(arguments: argparse.Namespace) -> int:
    trace, console = read_trace(arguments.trace), Console()
    if arguments.other:
        if arguments.quiet or arguments.prompts or arguments.text:
            raise LanternError("--quiet, --prompts and --text take one trace. Give one at a time.")
        return _compare(trace, read_trace(arguments.other), console)
    if arguments.text:
        print(as_text(trace).encode(console.encoding, "replace").decode(console.encoding))
        return 0
    transcript = Transcript(console, verbose=not arguments.quiet, prompts=arguments.prompts)
    for event in (trace.header, *trace.steps, trace.summary):
        if event:
            transcript.show(event)
    console.print()
    if not trace.summary:
        transcript.notice(f"The trace is cut short after {len(trace.moves)} moves.")
    story = _story_of(trace, arguments.game, load_settings(games_dir=arguments.games_dir))
    if difference := first_difference(trace, story):
        console.print(Text(plain(f"Differs: {difference}"), "bold red"), soft_wrap=True)
        return 1
    score = (trace.summary or [trace.header.opening, *trace.moves][-1]).score
    result = "" if score is None else f", and the score of {score}"
    verdict = f"Verified: a fresh engine repeats all {len(trace.moves)} moves{result}."
    console.print(Text(verdict, "bold green"), soft_wrap=True)
    return 0


def _compare(first: Trace, second: Trace, console: Console) -> int:
    if first.header.story_md5 != second.header.story_md5:
        games = f"{first.header.game!r} and {second.header.game!r}"
        raise LanternError(f"These are runs of two story files, {games}. Give two runs of one.")
    console.print(*side_by_side(first, second), sep="\n")
    return 0


def first_difference(trace: Trace, story: Story) -> str | None:
    """Where the trace first says something that the engine does not."""
    if trace.header.opening.moves:
        raise LanternError("This trace starts in mid-game, so it cannot be checked.")
    old_turns = trace.header.old_turns
    old_turns = len(trace.moves) + 1 if old_turns is None else old_turns
    with Engine(story, trace.header.game_seed, old_turns) as engine:
        rooms = {engine.opening.room}
        for number, move in enumerate(trace.moves, 1):
            if engine.turn.game_over and any(step.is_restart for step in trace.steps):
                engine.rewind(0)
            try:
                turn = engine.play(move.action)
            except LanternError as refusal:
                return f"move {number}, {move.action!r}, cannot be played. {refusal}"
            rooms.add(turn.room)
            for difference in _differences(move, turn, trace.header.lantern != __version__):
                return f"at move {number}, {move.action!r}, {difference}"
        turns = [step for step in trace.steps if step.move or step.is_restart]
        if turns and turns[-1].is_restart:  # no move was played in the last game
            engine.rewind(0)
        if end := trace.summary:
            stated_maximum = engine.max_score if end.max_score is None else end.max_score
            for fact, said, found in (
                ("score", end.score, engine.turn.score),
                ("maximum", stated_maximum, engine.max_score),
                ("count of rooms", len(end.rooms), len(rooms - {None})),
            ):
                if said != found:
                    return f"at the end, {_contrast(fact, said, found)}"
    return None


def _story_of(trace: Trace, game: str | None, settings: Settings) -> Story:
    """A trace may come from anyone, so it gives a name and never a path."""
    try:
        story = (
            find_story(game, settings) if game else find_story_by_name(trace.header.game, settings)
        )
    except LanternError as error:
        raise LanternError(f"Cannot check the trace. {error} --game takes a path.") from None
    if story.md5 != trace.header.story_md5:
        raise LanternError(
            f"Cannot check the trace: it was played on a different file of {story.name!r}. "
            f"Give --game the file whose MD5 is {trace.header.story_md5}."
        )
    return story


def _differences(move: Move, turn: GameTurn, may_show_less: bool) -> Iterator[str]:
    """Earlier releases left out parts of the screen, such as quotation boxes."""
    for fact, said, found in (
        ("score", move.score, turn.score),
        ("room", move.loc_id, turn.room),
        ("game over", move.game_over, turn.game_over),
    ):
        if said != found:
            yield _contrast(fact, said, found)
    told, read = move.text.split(), turn.text.split()
    letters = iter(turn.text)
    is_part = all(letter in letters for letter in re.findall("[A-Za-z0-9]", move.text))
    if told != read and not (may_show_less and is_part):
        same = next((n for n, word in enumerate(told) if read[n : n + 1] != [word]), len(told))
        excerpts = (" ".join(words[max(0, same - 3) : same + 8]) for words in (told, read))
        yield _contrast("text", *excerpts)


def _contrast(fact: str, said: object, found: object) -> str:
    return f"the trace's {fact} is {said!r} and the engine's is {found!r}."


def as_text(trace: Trace) -> str:
    """The game as a player saw it: the opening, then each command and its reply."""
    parts = [run_line(trace.header), trace.header.opening.text]
    for move in trace.moves:
        points = f"\n[Score: {move.score} ({move.score_change:+})]" if move.score_change else ""
        parts.append(f"> {move.action}\n{move.text}{points}")
    return plain("\n\n".join([*parts, _result(trace)]))


def side_by_side(first: Trace, second: Trace) -> list[Text | Table]:
    """What two runs share, in a line, and then their moves in two columns."""
    pairs = list(zip_longest(_moves_by(first), _moves_by(second)))
    same = next((n for n, (a, b) in enumerate(pairs) if not _agree(a, b)), len(pairs))
    if same == len(pairs):
        return [Text(f"The two runs play the same {count(same, 'move')}.")]
    table = Table(show_lines=True, expand=True)
    table.add_column("Move", justify="right")
    for trace in (first, second):
        table.add_column(Text(plain(run_line(trace.header))), ratio=1, overflow="fold")
    for number, pair in enumerate(pairs[same:], same + 1):
        table.add_row(str(number), *(_cell(*played) if played else "" for played in pair))
    table.add_row("End", *(Text(_result(trace), "bold") for trace in (first, second)))
    return [
        Text(f"The runs share {count(same, 'move')}, and first differ at move {same + 1}."),
        table,
    ]


def _moves_by(trace: Trace) -> list[tuple[Move, str]]:
    earlier = [(move, "player") for move in trace.header.earlier]
    return [*earlier, *((step.move, step.chooser) for step in trace.steps if step.move)]


def _agree(a: tuple[Move, str] | None, b: tuple[Move, str] | None) -> bool:
    """The dice may part two runs as well as a command can."""
    return bool(a and b and (a[0].action, a[0].text) == (b[0].action, b[0].text))


def _cell(move: Move, by: str) -> Text:
    points = f" ({move.score_change:+})" if move.score_change else ""
    facts = f"by {by} | {move.location} | score {known(move.score)}{points}"
    return Text.assemble(
        (plain(f"> {move.action}\n"), "bold cyan"),
        (plain(f"{facts}\n"), "green" if move.score_change > 0 else "dim"),
        plain(clip(move.text, 300)),
    )


def _result(trace: Trace) -> str:
    score = (
        trace.summary.result if trace.summary else [trace.header.opening, *trace.moves][-1].score
    )
    ending = trace.summary.ending.replace("_", " ") if trace.summary else "cut short"
    return f"Score {known(score)} in {count(len(trace.moves), 'move')}: {ending}."
