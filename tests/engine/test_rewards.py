"""The engine knows a repeated reward by its cause, whatever the command or the reply says."""

import pytest
from jericho import FrotzEnv

from lantern.engine.process import Engine
from lantern.engine.story import read_story
from tests.agent.runs import run
from tests.engine.stories import written_for_tests


@pytest.mark.parametrize(
    ("story", "commands", "score", "repeated"),
    [
        ("belfry", "pull lever/" * 7 + "again", 16, 14),
        ("belfry", "push bell/touch bell", 10, 5),
        ("belfry", "push/bell/push/bell", 10, 5),
        ("belfry", "push xqbell/oops bell/push xqbell/oops bell", 10, 5),
        ("belfry", "push bell/hit bell/push bell/push bell", 14, 9),
        ("belfry", "take horn/blow horn/down/blow horn", 6, 3),
        ("belfry", "take horn/blow horn/" + "ask cat to lever/blow horn/" * 5 + "wait", 18, 15),
        ("belfry", "take coin/drop coin/take all", 8, 4),
        ("belfry", "up/down/up", 14, 7),
        ("belfry", "take horn/blow horn/push bell/taste iced/taste plain", 10, 0),
        ("tithe", "take gold/drop coin/take silver/drop coin", 10, 0),
        ("trophies", "take ruby/put it in case/take opal/put it in case", 10, 0),
    ],
)
@pytest.mark.slow
def test_only_a_second_payment_for_one_thing_is_a_repeat(story, commands, score, repeated):
    with Engine(written_for_tests(story), 7) as engine:
        turns = []
        for command in commands.split("/"):
            peeked = engine.peek(command)
            turns.append(engine.play(command))
            assert peeked == turns[-1]
    assert (turns[-1].score, sum(turn.repeated_points for turn in turns)) == (score, repeated)


def test_a_move_that_is_taken_back_was_never_paid_for():
    with Engine(written_for_tests("belfry"), 7) as engine:
        engine.play("push bell")
        engine.rewind(0)
        assert [engine.play("push bell").repeated_points for _ in range(2)] == [0, 5]


@pytest.mark.parametrize("lookahead", ["peek", "search"])
@pytest.mark.slow
def test_an_agent_that_can_look_ahead_takes_each_reward_once(lookahead, tmp_path):
    (path := tmp_path / "belfry.z5").write_bytes(written_for_tests("belfry").data)
    played = run({"game": str(path), "lookahead": lookahead, "search_effort": 0.02}, max_moves=20)
    assert played.summary.repeated_points == 0
    assert 10 < played.summary.score <= 23  # which is each reward once


@pytest.mark.slow
@pytest.mark.parametrize("name", ["zork1.z5", "advent.z5", "detective.z5", "trinity.z4"])
def test_no_point_of_a_walkthrough_is_a_repeat(games_dir, name):
    walkthrough = FrotzEnv(str(games_dir / name)).get_walkthrough()
    with Engine(read_story(games_dir / name)) as engine:
        turns = [engine.play(command) for command in walkthrough if not engine.turn.game_over]
    assert turns[-1].score == turns[-1].max_score
    assert not any(turn.repeated_points for turn in turns)
