"""The stand-ins' benchmark: what the hinter knows, when it speaks, and the gap that it closes."""

import json

from evaluation.benchmarks.stand_ins.players import HintingPlayer, bag, solver
from evaluation.benchmarks.stand_ins.tables import StandInRun, table
from evaluation.benchmarks.stand_ins.walkthrough import PuzzleStep, Walkthrough, read_walkthrough
from lantern.engine.library import read_story


def test_the_hinter_knows_no_walking_and_no_plain_taking(games_dir):
    walkthrough = read_walkthrough(read_story(games_dir / "acorncourt.z5"), 100)
    commands = [hint.command for hint in walkthrough.hints]
    assert walkthrough.score == 30
    assert 0 < len(commands) < len(walkthrough.commands)
    assert not any(command.startswith(("take ", "get ")) for command in commands)


def test_a_hint_waits_until_its_room_and_its_things_are_shown():
    hint = PuzzleStep("Hall", "ring bell", (frozenset({"bell"}),), stay=0)
    hinter = HintingPlayer(Walkthrough((), (hint,), 0, word_length=9), seed=0)
    assert "TOOL: finish_study" in hinter("[STUDY]\nThink.\n\n[FINDINGS]\n- Porch: bell")
    assert "TOOL: findings" in hinter("[STUDY]\nThink.\n\n[FINDINGS]\n- Hall: rug")
    shown = "[STUDY]\nThink.\n\n[FINDINGS]\n- Hall: rug, bell"
    assert 'try_each\nARGS: {"commands": ["ring bell"]}' in hinter(shown)
    assert 'experiment\nARGS: {"commands": ["ring bell"], "room": "Hall"}' in hinter(shown)


def test_the_bag_has_no_directions_and_the_solver_goes_on_past_a_failed_step():
    walkthrough = Walkthrough(("n", "take moon", "ring bell", "go east"), (), 0, word_length=9)
    sent = json.loads(bag(walkthrough, 100, seed=0)("").partition("ARGS: ")[2])
    assert sorted(sent["commands"]) == ["ring bell", "take moon"]
    player = solver(walkthrough, 100, by_experiment=True)
    player("")
    assert '["ring bell", "go east"], "resume": true' in player(
        "Not played (2): ring bell; go east"
    )


def test_the_gap_is_where_the_walkthrough_is_ahead_and_losses_elsewhere_are_shown_too():
    games = {"a": (10, 0, 5, 10), "b": (100, 50, 50, 100), "c": (10, 8, 10, 2), "d": (10, 9, 1, 9)}
    costs = dict.fromkeys(["calls", "tokens", "simulated_commands", "cpu_seconds"], 0)
    results = [
        StandInRun.model_construct(
            game=game, stand_in=name, score=score, max_score=most, walkthrough=best, **costs
        )
        for game, (most, alone, helped, best) in games.items()
        for name, score in (("alone", alone), ("hinter", helped))
    ]
    rows = [row.split("|") for row in table(results, {"all": [*games]}).splitlines()]
    hinter = {row[1].strip(): row[-2].strip() for row in rows}
    assert hinter["Gap closed, all"] == "33%"  # 0.5 of 1.5
    assert hinter["Less losses elsewhere, all"] == "-20%"  # 0.5 less 0.8, of 1.5
