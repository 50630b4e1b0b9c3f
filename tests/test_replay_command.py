"""`lantern replay`."""

import json
import re

import pytest

from lantern import Decision
from lantern.cli import main
from lantern.settings import PROJECT_DIR
from tests.agent.runs import commands, run
from tests.scripted import ScriptedModel, call


@pytest.fixture(scope="module")
def records(tmp_path_factory, solution):
    path = tmp_path_factory.mktemp("trace") / "t.jsonl"
    run(
        {"game_seed": 77}, policy=commands(*solution), trace=path, model=None, max_moves=100, seed=1
    )
    return path.read_text()


@pytest.fixture
def replay(tmp_path, capsys):
    def replay(text, *words):
        (tmp_path / "t.jsonl").write_text(text)
        status = main(["replay", str(tmp_path / "t.jsonl"), *words])
        return status, "".join(capsys.readouterr())

    return replay


def test_a_true_trace_is_shown_and_verified(records, replay, solution):
    status, printed = replay(records)
    assert status == 0
    assert 'play_action "open chest"' in printed
    assert f"repeats all {len(solution)} moves, and the score of 100." in printed


@pytest.mark.slow
def test_the_steps_of_a_study_are_shown_and_spend_no_move(tmp_path, replay):
    class Studious(commands("north")):
        has_studied = False

        async def decide(self, turn):
            if self.has_studied:
                return await super().decide(turn)
            self.has_studied = True
            tried = {"commands": ["north", "west", "open chest", "take lantern"]}
            return Decision(
                thought="A guess.", tool="experiment", arguments=tried, by="model", phase="study"
            )

    settings, path = {"lookahead": "search", "search_effort": 0.01}, tmp_path / "study.jsonl"
    played = run(settings, policy=Studious, trace=path, max_moves=2)
    assert (played.steps[0].phase, played.steps[0].refusal) == ("study", "")
    status, printed = replay(path.read_text())
    assert status == 0
    assert "A guess." in printed
    assert "take lantern" in printed
    assert "repeats all 2 moves, and the score of 0." in printed


def test_a_trace_of_the_first_release_is_shown_and_verified(replay):
    status, printed = replay((PROJECT_DIR / "tests" / "data" / "trace-v1.jsonl").read_text())
    assert status == 0
    assert "repeats all 4 moves, and the score of 5." in printed


def test_a_maximum_that_the_trace_did_not_know_is_no_difference(records, replay):
    assert '"max_score":100' in records.splitlines()[-1]
    assert replay(records.replace('"max_score":100', '"max_score":null'), "--quiet")[0] == 0


def test_a_trace_cut_mid_line_is_checked_as_far_as_it_goes(records, replay):
    lines = records.splitlines(keepends=True)
    status, printed = replay("".join(lines[:5]) + lines[5][:40], "--quiet")
    assert status == 0
    assert "cut short after 4 moves" in printed
    assert "repeats all 4 moves, and the score of 5." in printed
    assert "open chest" not in printed


@pytest.mark.parametrize(
    ("line", "change", "message"),
    [
        (4, {"score": 50}, "move 4, 'take lantern', the trace's score is 50 and the engine's is 5"),
        (2, {"text": "Gold!"}, "move 2, 'west', the trace's text is 'Gold!'"),
        (1, {"action": "\x1b"}, "cannot be played"),
        (-1, {"score": 101}, "at the end, the trace's score is 101"),
        (-1, {"rooms": ["A"]}, "count of rooms is 1"),
        (0, {"story_md5": "0"}, "played on a different file"),
        (0, {"game": "lost"}, "--game takes a path"),
    ],
)
@pytest.mark.slow
def test_an_altered_trace_is_caught(records, replay, line, change, message):
    parsed = [json.loads(record) for record in records.splitlines()]
    parsed[line].get("move", parsed[line]).update(change)
    status, printed = replay("\n".join(map(json.dumps, parsed)), "-q")
    assert status == 1
    assert message in printed
    assert "Verified" not in printed


@pytest.fixture(scope="module")
def by_model(tmp_path_factory, solution):
    path = tmp_path_factory.mktemp("trace") / "model.jsonl"
    replies = [call("get_map"), *(call(action=line) for line in solution[:2]), "[red]Hm"]
    run({"game_seed": 77}, model=ScriptedModel(replies), trace=path, max_moves=3)
    return path


def test_it_says_who_chose_each_move_and_which_calls_were_not_moves(by_model, replay):
    _, printed = replay(by_model.read_text())
    assert "Move 2 | Boathouse | score 0 | by model" in printed and "| by explorer" in printed
    assert printed.count("Not a move | by model") == 4
    assert "model 2, explorer 1" in printed and "unusable 3, get_map 1" in printed
    assert re.search(r"[1-9][\d,]+ tokens in, [1-9]\d* out", printed)
    assert "[CURRENT LOCATION]" not in printed


def test_the_prompts_are_shown_on_request(by_model, replay):
    status, printed = replay(by_model.read_text(), "--prompts")
    assert (status, printed.count("[CURRENT LOCATION]"), printed.count("SYSTEM")) == (0, 6, 1)
    assert printed.count("[red]Hm") == 3


def test_a_transcript_as_text_has_only_the_game(records, replay, solution):
    status, printed = replay(records, "--text")
    assert (status, re.findall("(?m)^> (.*)", printed)) == (0, solution)
    assert "[Score: 5 (+5)]" in printed and "OBSERVATION" not in printed
    assert printed.endswith(f"Score 100 in {len(solution)} moves: won.\n")


def test_two_runs_are_shown_from_where_they_part(records, by_model, replay, tmp_path):
    status, printed = replay(records, str(by_model))
    assert status == 0 and "share 2 moves, and first differ at move 3" in printed
    assert re.search("3 . > open chest .*> take all", printed) and "by explorer" in printed
    assert "Several million pebbles" not in printed.partition("> take lantern")[0]
    assert "play the same" in replay(records, str(tmp_path / "t.jsonl"))[1]
    other_story = re.sub('"story_md5":"', '"story_md5":"0', records)
    assert "two story files" in replay(other_story, str(by_model))[1]


def test_an_earlier_release_may_have_shown_less_of_the_screen(records, replay):
    header, first, *rest = map(json.loads, records.splitlines())
    first["move"]["text"] = first["move"]["text"].partition("\n")[0]
    for release, status in ((header["lantern"], 1), ("0.2.0", 0)):
        edited = [header | {"lantern": release}, first, *rest]
        assert replay("\n".join(map(json.dumps, edited)), "-q")[0] == status


@pytest.mark.slow
def test_a_run_that_ends_just_after_a_restart_is_verified(tmp_path, replay, solution):
    replies = [*solution[:4], "east", "north", "east", "east", "look\nwait"]
    path, model = tmp_path / "plain.jsonl", ScriptedModel(replies)
    played = run({"agent_policy": "plain"}, model=model, trace=path, max_moves=len(replies))
    assert (played.summary.restarts, played.summary.highest_score) == (1, 5)
    status, printed = replay(path.read_text(), "-q")
    assert status == 0
    assert "repeats all 8 moves, and the score of 0." in printed
