"""The score is the one that the story states to its player."""

import os
from pathlib import Path

import pytest

from lantern import Settings
from lantern.engine import score_text
from lantern.engine.emulator import Emulator
from lantern.engine.forks import Fork, allow_cpu
from lantern.engine.game import Game
from lantern.engine.story import read_story
from lantern.server.playthrough import Playthrough
from tests.engine.stories import written_for_tests

FORFEIT, MOOR = written_for_tests("forfeit"), written_for_tests("moor")
BY_CONVENTION = ["905.z5", "afflicted.z8", "moonlit.z5", "partyfoul.z8"]
ONE_OF_EACH_VERSION = ["zork1.z5", "trinity.z4", "library.z5", "lostpig.z8"]
FOLDER = os.environ["LANTERN_TEST_GAMES"]
FILES = sorted(p.name for p in Path(FOLDER).glob("*.z?") if FOLDER and p.name not in BY_CONVENTION)


def apart(work, *arguments):
    """The emulator may crash or print, so it is kept out of the tests' process."""
    return Fork(lambda _: allow_cpu(30) or work(*arguments)).result()


def stated_score(game):
    """In the story's own words: its reply to `score`, its status line or its ending."""
    return game.reader.scoring.stated(game.turn.text if game.turn.game_over else None)


def with_scores(story, scores):
    """Put each score where the story keeps it, and see what is reported and what is printed."""
    game, seen = Game(story, None), []
    at = game.reader.scoring.address
    for score in scores:
        game.emulator.memory[at : at + 2] = score.to_bytes(2, "big", signed=True)
        turn = game.play("status" if story.name == "lgop" else "score")
        printed = turn.text + game.emulator.status_line.decode("latin-1")
        known = game.emulator.known_score() if game.emulator.known else score
        seen.append((turn.score, stated_score(game), printed, turn.score_note, known))
    return seen


@pytest.mark.parametrize(
    "file",
    [
        *ONE_OF_EACH_VERSION,
        *(pytest.param(f, marks=pytest.mark.slow) for f in FILES if f not in ONE_OF_EACH_VERSION),
    ],
)
def test_a_score_below_zero_or_above_255_is_the_storys_figure(games_dir, file):
    scores = (-4, 301)
    seen = apart(with_scores, read_story(games_dir / file), scores)
    for score, (reported, stated, printed, note, jericho) in zip(scores, seen, strict=True):
        assert reported == stated == score
        assert str(score) in printed
        assert (f"Jericho reads {jericho}" in note) == (jericho != score)


@pytest.mark.parametrize("file", BY_CONVENTION)
def test_jerichos_measure_is_kept_and_named_where_a_story_has_no_rising_score(games_dir, file):
    def opening():
        game = Game(read_story(games_dir / file), None)
        return game.turn, stated_score(game)

    turn, stated = apart(opening)
    assert (turn.score, stated) == (0, None)
    assert "Jericho's measure" in turn.score_note


@pytest.mark.parametrize(
    ("story", "commands", "score"), [(FORFEIT, ["pull lever"], -4), (MOOR, ["north", "north"], 310)]
)
def test_the_story_wins_where_jericho_reads_something_else(story, commands, score):
    """No story to hand is misread so, and the fork's Jericho is made to."""

    def play():
        Emulator.known_score = lambda _: 247
        Emulator.known_max_score = lambda _: 1000
        Emulator.known = property(lambda _: True, lambda *_: None)
        game = Game(story, None)
        return [game.play(command) for command in commands][-1]

    turn = apart(play)
    assert turn.score == score
    assert turn.score_note == f"The story's own score is {score}, though Jericho reads 247."


@pytest.fixture
def forfeit():
    game = Playthrough(FORFEIT, Settings(search_effort=0.02))
    yield game
    game.close()


@pytest.mark.slow
def test_the_words_win_once_they_part_from_the_variable(forfeit):
    commands = ["pull lever", "north", "pull bell", "east", "take coin"]
    assert [forfeit.play(command).score for command in commands] == [-4, -4, 296, 296, 296]
    assert (forfeit.status(False).max_score, forfeit.status(False).score_note) == (1000, "")
    assert forfeit.play("put coin in well").score_change == 7
    assert "words are used" in forfeit.status(False).score_note
    assert forfeit.play("take coin").score == 296
    route = forfeit.simulator.rehearse(5, (), None, 1.0, 0)
    assert route.score == 303


def test_the_search_avoids_a_penalty(forfeit):
    route = forfeit.simulator.rehearse(10, (), None, 1.0, 0)
    assert route.score >= 300
    assert not [step for step in route.steps if step.score < 0 or "lever" in step.action]


@pytest.mark.slow
def test_the_stated_score_is_read_in_play_and_at_the_end(story, solution):
    def play():
        game = Game(story, None)
        return [(game.play(command).score, stated_score(game)) for command in solution]

    scores = apart(play)
    assert scores[-1] == (100, 100)
    assert all(read == stated for read, stated in scores)


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Your score is 0 (of 350 points), in 0 moves.", (0, 350)),
        ("In 2 turns, you've scored 36 points out of a possible 350.", (36, 350)),
        ("If you were to quit now you would score 10 points out\nof a maximum of 300.", (10, 300)),
        ("You would score a total of 0 points, out of a possible maximum of 550 points.", (0, 550)),
        ("You have so far scored 12% in 1 turn.", (12, 100)),
        ("You have scored 1,250 out of a possible 10,000, in 1,002 turns.", (1250, 10000)),
        ("You have scored twenty-one points out of one hundred and five.", (21, 105)),
        ("You have scored no points so far. The maximum score is 40.", (0, 40)),
        ("Your score is minus 3, in 4 moves.", (-3, None)),
        ("You have 5 points, after a total of 30 turns.", (5, None)),
        ("Score: 3/20", (3, 20)),
        ("Your potential is 3 of a possible 7, in 9 moves.", (3, 7)),
        ("You have visited 3 out of 20 rooms.", None),
        ("[Your score has just gone up by 5 points.]", None),
        ("You have 3 wishes left.", None),
    ],
)
def test_a_reply_is_read_however_it_is_put(text, stated):
    assert score_text.in_reply(text) == stated


def test_an_ending_is_read_for_its_final_score_alone():
    text = "Nine out of ten cats agree. You scored 40 out of 50. You score 5 for leaving."
    assert score_text.in_ending(text) == (40, 50)
    assert score_text.in_ending("Nine out of ten cats agree.") is None
