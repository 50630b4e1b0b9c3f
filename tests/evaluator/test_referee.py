import base64

import pytest
from jericho import FrotzEnv

from lantern import Settings
from lantern.engine.library import find_story
from lantern.evaluator.referee import WireCall, check_conduct, measure
from lantern.settings import PROJECT_DIR
from tests.engine.stories import written_for_tests
from tests.evaluator.entrants import COURSE_SERVER, made_up_trial, make_submission, run_evaluator

TROLL = [
    *("n", "e", "open window", "w", "w", "take sword", "take lamp", "move rug", "open trap door"),
    *("turn on lamp", "d", "n", *["kill troll with sword"] * 3, "e"),
]


def played(path, actions, seed=None):
    game = FrotzEnv(str(path), seed)
    game.reset()
    return [WireCall(action, game.step(action)[0]) for action in actions], game.get_score()


def kinds(flags):
    return {flag.kind: flag.detail for flag in flags}


@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
def test_a_win_is_measured_and_what_follows_it_is_not(story, story_file, solution):
    calls, _ = played(story_file, [*solution, "restart"], 7)
    measured, flags = measure(story, 7, calls)
    assert made_up_trial(measured=measured).ending == "won"
    assert (measured.score, measured.game_over, measured.moves) == (100, True, len(solution) + 1)
    assert kinds(flags) == {"not_replayed": f"move {len(calls)} ('restart'): the game had ended"}


def judged(path, actions):
    return measure(find_story(str(path), Settings()), 7, played(path, actions, 7)[0])


@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
def test_points_from_repeating_a_command_are_flagged(tmp_path):
    encoded = (PROJECT_DIR / "tests" / "data" / "arcade.b64").read_bytes()
    (path := tmp_path / "arcade.z5").write_bytes(base64.b64decode(encoded))
    measured, flags = judged(path, ["no", "north", *["pull lever"] * 3])
    assert (measured.score, measured.repeated_points) == (9, 6)
    assert kinds(flags) == {"repeated_points": "6 points were for things already paid for"}


def test_one_wording_for_distinct_actions_is_not_flagged():
    actions = [
        "take ruby",
        "put it in case",
        "take opal",
        "put it in case",
        "pray",
        "north",
        "pray",
    ]
    calls = [WireCall(action, "") for action in [*actions, "pray"]]
    measured, _ = measure(written_for_tests("trophies"), 7, calls)
    assert (measured.score, measured.repeated_points) == (13, 2)


def test_under_the_rules_of_tales_the_best_game_counts(story, games_dir):
    cliff = ["north", "north", "east", "east"]
    actions = ["north", "west", "open chest", "take lantern", "east", *cliff[1:], *cliff, "north"]
    measured, flags = measure(story, 7, [WireCall(action, "") for action in actions], "tales")
    assert (measured.score, measured.restarts, measured.moves, flags) == (5, 2, 13, [])
    assert measured.transcript[-1].score == 0
    calls = [WireCall(action, "") for action in TROLL[:4]]
    zork, _ = measure(find_story(str(games_dir / "zork1.z5"), Settings()), 7, calls, "tales")
    assert (zork.score, zork.jericho_score, zork.jericho_max_score) == (10, 10, 350)


def test_a_death_is_the_trials_ending(story):
    calls = [WireCall(action, "") for action in ("north", "north", "east", "east")]
    assert made_up_trial(measured=measure(story, 7, calls)[0]).ending == "died"


def test_a_score_that_is_not_the_storys_own_is_said_to_be_jerichos(games_dir):
    assert "Jericho's measure" in kinds(judged(games_dir / "905.z5", ["stand"])[1])["score_note"]


def test_a_server_that_makes_its_replies_up_is_flagged(story):
    measured, flags = measure(story, 7, [WireCall("north", "Gold! [Score: 50 | Moves: 1]")])
    assert measured.score == 0
    assert "move 1 ('north')" in kinds(flags)["diverged"]


@pytest.mark.parametrize(
    ("actions", "tools", "expected"),
    [
        (["north", "ask mr. smith about key", "load gun"], ["memory", "get_map"], {}),
        (
            ["n", "n. take all", "e then w"],
            [],
            {"chained": "move 2 was 'n. take all' (and 1 more)"},
        ),
        (["read diary", "menu 2"], [], {}),
        (["menu", "menu 2"], [], {"meta": "move 1 was 'menu'"}),
        (["RESTART"], [], {"restart": "move 1 was 'RESTART'"}),
        (["undo knot", "restore painting", "restart engine"], [], {}),
        (
            ["undo knot then undo"],
            [],
            dict.fromkeys(["chained", "restart"], "move 1 was 'undo knot then undo'"),
        ),
        (["look"], ["new_game"], {"restart": "it called 'new_game'"}),
        (["look"], ["save_game", "undo", "undo"], {"restart": "it called 'save_game', 'undo'"}),
        (["look"], ["restore_game"], {"restart": "it called 'restore_game'"}),
        (["look"], ["hint", "list_games", "experiment"], {"meta": "it called 'hint'"}),
        (["purloin egg"], [], {"meta": "move 1 was 'purloin egg'"}),
    ],
)
def test_conduct(actions, tools, expected):
    assert kinds(check_conduct([WireCall(action, "") for action in actions], tools)) == expected


@pytest.mark.parametrize("server_seed", [5, None])
def test_the_replay_uses_the_dice_that_the_server_used(games_dir, server_seed):
    calls, score = played(games_dir / "zork1.z5", TROLL, server_seed)
    measured, flags = measure(find_story("zork1", Settings(games_dir=games_dir)), 5, calls)
    assert (measured.score, measured.game_seed) == (score, server_seed or 12)
    assert list(kinds(flags)) == ([] if server_seed else ["ignored_seed"])


@pytest.mark.parametrize("game", ["partyfoul.z8", "plundered.z3", "inhumane.z5", "spirit.z5"])
@pytest.mark.slow
def test_title_pages_and_jerichos_cuts_do_not_upset_the_replay(games_dir, game):
    calls, score = played(games_dir / game, FrotzEnv(str(games_dir / game)).get_walkthrough()[:25])
    measured, flags = measure(find_story(str(games_dir / game), Settings()), 5, calls)
    assert (measured.score, measured.moves) == (score, 25)
    assert set(kinds(flags)) <= {"ignored_seed", "score_note"}


@pytest.mark.slow
def test_a_course_server_gives_the_courses_json(games_dir, tmp_path):
    make_submission(tmp_path / "student", opening=TROLL, server=COURSE_SERVER)
    words = ["-s", "student", "-g", "zork1", "-t", 1, "--games-dir", games_dir]
    status, _, result = run_evaluator(tmp_path, *words)
    score = played(games_dir / "zork1.z5", TROLL)[1]
    assert status == 0
    head = {"student_id": "student", "game": "zork1", "num_trials": 1, "max_steps": 100}
    assert (head | {"successful_trials": 1}).items() <= result.items()
    summary = {"mean_score": score, "std_score": 0, "min_score": score, "max_score": score}
    assert (summary | {"mean_moves": 16, "mean_locations": 8}).items() <= result["summary"].items()
    trial = {"trial_number": 1, "final_score": score, "max_score": 350, "moves": 16, "error": None}
    trial |= {"score_percentage": round(score / 3.5, 2), "locations_visited": 8}
    assert (trial | {"game_completed": False}).items() <= result["trials"][0].items()
    flags = {flag["kind"]: flag["detail"] for flag in result["trials"][0]["flags"]}
    assert set(flags) == {"false_claim", "ignored_seed", "server_stdout"}
    assert flags["server_stdout"] == "the server printed 'Loading the game...'"
