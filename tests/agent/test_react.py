"""Each mechanism of the react policy, with a scripted model."""

import itertools
import re
from contextlib import closing

import pytest

from lantern import Settings
from lantern.agent.memory import RoomMemory
from lantern.common.game_map import RoomMap
from lantern.common.graded_files import agent_module
from lantern.engine.library import read_story
from lantern.policies import briefing, scratchpad, supervisor
from lantern.server.playthrough import Playthrough
from tests.agent.runs import run, section
from tests.scripted import ScriptedModel, call, in_turn


@pytest.fixture
def patient(monkeypatch):
    """The explorer does not take over from a model that gets nowhere."""
    monkeypatch.setattr(supervisor, "PATIENCE", 10_000)


pytestmark = pytest.mark.usefixtures("patient")


def moves(*actions):
    return [call(action=action) for action in actions]


def play(replies, max_moves, summaries=("Nothing of note.",), **settings):
    turns, folds = in_turn(replies), in_turn(summaries)

    def script(prompt):
        return (folds if prompt.system == scratchpad.SUMMARISER else turns)(prompt)

    return run(settings, model=ScriptedModel(script), max_moves=max_moves)


def test_the_model_plays_and_sees_where_it_is_and_has_been(solution):
    played = play(moves(*solution), 9)
    assert played.actions == solution[:9]
    assert (played.summary.policy, played.summary.score) == ("react", 10)
    assert played.summary.model_moves == 9
    prompt = played.prompts("react")[-1]
    here = section(prompt, "CURRENT LOCATION")
    assert "Room: Shingle Beach. Score: 10 of 100. Moves left: 1." in here
    assert "herring" in here and "Several million pebbles" not in here  # the last reply has it
    recent, story = section(prompt, "RECENT ACTIONS"), section(prompt, "STORY SO FAR")
    assert re.findall(r"(?m)^(\d+)\. \(", story + "\n" + recent) == list("12345678")
    assert all(step.move.text in recent for step in played.steps[3:8])
    assert "mentions, not yet tried: north." in section(prompt, "HINTS")  # it came from the south


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.slow
def test_all_that_the_story_has_said_is_remembered_whole_and_once(solution, alone):
    played = play(moves(*solution), 22, model_alone=alone)
    prompt = played.prompts("react")[-1]
    texts = [played.header.opening.text, *(step.move.text for step in played.steps[:-1])]
    lines = {line.strip() for text in texts for line in text.splitlines()}
    assert all(line in prompt for line in lines)
    assert section(prompt, "STORY SO FAR").count(max(lines, key=len)) == 1
    assert "Boathouse. Exits taken: east led to Shingle Beach" in section(prompt, "ROOMS")


def test_past_its_budget_the_story_gives_way_to_the_summaries(solution, monkeypatch):
    monkeypatch.setattr(agent_module(), "STORY_TOKENS", 200)
    actions = ["north", *(f"examine thing{n}" for n in range(5)), *solution[1:14]]
    prompt = play(moves(*actions), 19, summaries=["Only pebbles."]).prompts("react")[-1]
    story = section(prompt, "STORY SO FAR")
    assert len(story) < 900 and "Quiet posting" in story and briefing.FORGOTTEN in story
    assert "Only pebbles." in section(prompt, "ROOMS")


def test_a_bare_command_is_a_move_and_a_note_costs_no_call():
    noted = 'THOUGHT: Hm.\n[NOTE] The boat is gone.\nTOOL: play_action\nARGS: {"action": "west"}'
    played = play(
        [f"[GOAL] (unchanged)\n[NOTE] None.\n{call(action='north')}", noted, "open chest"], 3
    )
    assert played.steps[0].goal == briefing.FIRST_GOAL
    assert (played.actions, played.summary.usage.calls) == (["north", "west", "open chest"], 3)
    assert section(played.prompts("react")[-1], "KNOWLEDGE") == "- The boat is gone."


@pytest.mark.slow
def test_look_ups_cost_no_move_and_their_answers_are_shown():
    replies = [call("get_map"), call("peek_action", action="north"), *moves("wait", "north")]
    played = play(replies, 2, lookahead="peek")
    assert played.actions == ["wait", "north"]
    results = section(played.prompts("react")[2], "TOOL RESULTS")
    assert "called get_map" in results and "Several million pebbles" in results
    assert not section(played.prompts("react")[3], "TOOL RESULTS")


@pytest.mark.slow
def test_a_working_command_is_hinted_at_until_it_is_tried():
    played = play(moves("north", "west", "open chest", "wait"), 4, lookahead="peek")
    before, after = (section(prompt, "HINTS") for prompt in played.prompts("react")[2:])
    assert re.search("known to work: .*chest", before)
    assert re.search("known to work: .*take", after) and "open chest" not in after


def test_only_allowed_tools_are_offered_and_others_are_explained():
    played = play([call("peek_action", action="north"), call("rehearse"), *moves("north")], 1)
    assert "peek_action" not in played.steps[0].model_calls[0].prompt.system
    assert "none" in section(played.prompts("react")[1], "WARNING")
    assert section(played.prompts("react")[2], "WARNING") == scratchpad.WITHHELD.format(
        tool="rehearse"
    )


def test_every_fifth_action_in_a_room_is_folded_into_its_summary():
    actions = [f"examine thing{n}" for n in range(12)]
    played = play(moves(*actions), 12, summaries=["First five.", "First ten."])
    first, second = played.prompts("summary")
    assert all(f"thing{n} " in first for n in range(5)) and "thing5" not in first
    assert section(second, "SUMMARY SO FAR") == "First five."
    assert all(f"thing{n} " in second for n in range(5, 10)) and "thing4" not in second
    assert section(played.prompts("react")[-1], "LOCATION SUMMARY") == "As of move 10: First ten."
    assert section(first, "ROOM").endswith(played.header.opening.text[-40:])


@pytest.mark.slow
def test_an_empty_summary_loses_no_action():
    played = play(moves(*(f"examine thing{n}" for n in range(6))), 6, summaries=[""])
    summary = section(played.prompts("react")[-1], "LOCATION SUMMARY")
    assert all(f"thing{n}" in summary for n in range(5))
    assert played.summary.usage.unusable_replies == 1


def test_a_new_result_prompts_a_note_and_the_note_stays():
    note = call("add_knowledge", fact="The chest held a lantern.")
    played = play([*moves("north", "west", "open chest"), note, *moves("east", "north")], 5)
    prompts = played.prompts("react")
    assert [scratchpad.NEWS in prompt for prompt in prompts] == [0, 0, 0, 1, 0, 0]
    assert section(prompts[-1], "KNOWLEDGE") == "- The chest held a lantern."


@pytest.mark.slow
def test_a_goal_tag_anywhere_replaces_the_goal():
    replies = [
        f"[GOAL] Before\n\n{call(action='north')}",
        f"{call(action='west')}\n**[GOAL]**: After",
        call(action="east", thought="Time to go. [GOAL] Within"),
        *moves("east", "west"),
    ]
    played = play(replies, 5)
    goals = [section(prompt, "GOAL") for prompt in played.prompts("react")]
    assert goals == [briefing.FIRST_GOAL, "Before", "After", "Within", "Within"]
    assert played.actions == ["north", "west", "east", "east", "west"]


@pytest.mark.slow
def test_lingering_and_a_stale_goal_bring_hints():
    replies = moves(*(f"examine thing{n}" for n in range(27)))
    replies[25] += "\n[GOAL] Something else"
    hints = [section(prompt, "HINTS") for prompt in play(replies, 27).prompts("react")]
    assert [n for n, text in enumerate(hints) if "Move on" in text] == list(range(21, 27))
    assert [n for n, text in enumerate(hints) if "Your goal" in text] == [25]


def test_a_repeat_is_warned_of_for_free_and_played_if_sent_again():
    played = play(moves("look", "l", "look", "look", "north"), 4)
    assert played.actions == ["look", "l", "look", "north"]  # the first reply was new
    assert [bool(step.refusal) for step in played.steps] == [0, 0, 1, 0, 0]
    warning = section(played.prompts("react")[3], "WARNING")
    assert "not run" in warning and "tried here: go north" in warning and "look" not in warning
    assert not section(played.prompts("react")[4], "WARNING")


def test_a_walk_that_worked_is_never_refused():
    assert not any(step.refusal for step in play(moves(*["north", "south"] * 4), 8).steps)


def test_a_timed_scene_shows_its_clock_and_nothing_of_the_next_turn(games_dir):
    actions = ["stand", "open door", "north", "down", "north", "east", "east", "wait for johnny"]
    played = play(moves(*actions, *["yes"] * 3), 11, game=str(games_dir / "cutthroat.z3"))
    assert not any(step.refusal for step in played.steps)
    assert "keep waiting?" in played.steps[7].move.text
    prompt = played.prompts("react")[8]
    here = section(prompt, "CURRENT LOCATION")
    assert re.match(r"Room: Wharf Road \(3\)\. Score: 0 of 250\. Time: 8:\d\d\.", here)
    assert "wrist watch" in here and "the wharf starts up" in here  # though a question is open
    assert "(Wharf Road (2)) east" in section(prompt, "RECENT ACTIONS")
    assert "mentions, not yet tried: north" in section(prompt, "HINTS")
    assert "enter door" not in prompt


def test_the_map_says_where_exits_led_and_the_description_foretells_nothing(games_dir):
    walk = ["take all", "south", "south", "south", "turn on lamp"]
    played = play(moves(*walk), 5, game=str(games_dir / "zork2.z5"))
    first, *_, before, after = played.prompts("react")
    assert "mentions, not yet tried: south" in first
    assert "Wizard draws" not in before and "Wizard draws" in after
    assert "south led to Shallow Ford (through Great Cavern)" in section(after, "ROOMS")


def test_an_exit_that_varies_shows_each_room_that_it_led_to():
    opening = play(moves("wait"), 1).header.opening
    room_map = RoomMap.of(opening)
    memory = RoomMemory(room_map)
    for way, room in [("west", 900), ("east", opening.loc_id), ("west", 901)]:
        step = {"action": way, "loc_id": room, "location": "Maze", "moved": True}
        room_map.record(move := opening.model_copy(update=step))
        memory.record(move)
    assert "west led to Maze or Maze (3)" in briefing.rooms(room_map, memory, in_full=False)


def test_a_walk_leaves_each_room_its_own_things(monkeypatch):
    monkeypatch.setattr(agent_module(), "STORY_TOKENS", 50)
    walk = [*moves("north", "west", "east", "east"), call("go_to", room="Boathouse")]
    rooms = section(play([*walk, *moves("east", "south", "wait")], 9).prompts("react")[-1], "ROOMS")
    assert [line[:11] for line in rooms.split("\n") if "chest" in line] == ["- Boathouse"]


# Replies of SmolLM2-1.7B at the start of Zork I, whose parser does not know "check".
CHECKING = [
    "THOUGHT: I should check the mailbox for any clues or messages.\n"
    'TOOL: play_action\nARGS: {"action": "check mailbox"}',
    'THOUGHT: I don\'t know how to "check" a leaflet or what it means in this context.\n'
    'TOOL: play_action\nARGS: {"action": "look under mailbox"}',
    "THOUGHT: I should check the mailbox to see what's inside.\n"
    'TOOL: play_action\nARGS: {"action": "check mailbox"}',
]


@pytest.mark.slow
def test_insisting_stops_working_once_a_failure_has_repeated(games_dir):
    replies = [*CHECKING, *[CHECKING[-1]] * 2, *moves("north")]
    played = play(replies, 4, game=str(games_dir / "zork1.z5"))
    assert played.actions == ["check mailbox", "look under mailbox", "check mailbox", "north"]
    prompts = played.prompts("react")
    assert [scratchpad.NO_EFFECT in prompt for prompt in prompts] == [0, 1, 1, 1, 0, 0]
    warning = section(prompts[-1], "WARNING")
    assert "keeps failing" in warning and "go north" in warning and "check" not in warning


@pytest.mark.slow
def test_a_direction_in_the_rooms_text_does_not_hide_the_other_ways(games_dir):
    (prompt,) = play(moves("north"), 1, game=str(games_dir / "zork1.z5")).prompts("react")
    assert "west of a white house" in prompt
    assert re.search("not yet tried: north, south", prompt)


@pytest.mark.slow
def test_the_same_word_is_no_repeat_once_the_situation_has_changed():
    actions = ["north", "west", "take lantern", "open chest", "take lantern"]
    played = play(moves(*actions), 5)
    assert played.actions == actions and not any(step.refusal for step in played.steps)


@pytest.mark.slow
def test_taking_is_no_news_and_a_room_is_described_once(solution):
    prompts = play(moves(*solution[:4], "wait"), 5).prompts("react")
    assert prompts[1].count("Several million pebbles") == 1
    assert "Taken." in prompts[4] and scratchpad.NEWS not in prompts[4]


@pytest.mark.slow
def test_nothing_is_known_to_work_that_reads_as_a_refusal(games_dir):
    played = play(moves("north"), 1, game=str(games_dir / "balances.z5"), lookahead="peek")
    game = Playthrough(read_story(games_dir / "balances.z5"), Settings())
    with closing(game):
        suggested = game.status().suggested_interactions
        assert suggested and all(command in played.prompts("react")[0] for command in suggested)
        assert not any(game.peek(command).failed for command in suggested)


@pytest.mark.slow
def test_a_call_six_back_is_no_repeat():
    actions = ["wait", *(f"examine thing{n}" for n in range(5)), "wait"]
    assert not any(step.refusal for step in play(moves(*actions), 7).steps)


def test_a_bad_reply_is_corrected_and_nothing_is_played(solution):
    corrections = {
        "I think I will look around.": "no tool call",
        "": "no tool call",
        call("new_game", game="skerry"): "new_game is not allowed",
        call(action="north. west"): "several commands",
        call(action="restart"): "not allowed",
        call(action="purloin key"): "not allowed",
        call(action="<command>"): "no tool call",
        call(action="north\x00"): "cannot contain",
        call(action="None"): "no tool call",
    }
    good = [*solution[:7], "take moon", "wait"]
    played = play([*itertools.chain(*zip(corrections, moves(*good), strict=True))], 9)
    assert (played.actions, played.summary.moves) == (good, 9)
    for prompt, correction in zip(played.prompts("react")[1::2], corrections.values(), strict=True):
        assert correction in section(prompt, "WARNING")
    assert played.summary.usage.unusable_replies == 4


@pytest.mark.parametrize(
    "idling", [["?"] * 3, [call("peek_action", action=f"take thing{n}") for n in range(6)]]
)
@pytest.mark.slow
def test_the_explorer_makes_one_move_for_a_model_that_makes_none(idling):
    played = play([*idling, *moves("wait")], 2, lookahead="peek")
    assert [step.by for step in played.steps if step.move] == ["explorer", "model"]
    assert played.summary.model_moves == 1


@pytest.mark.slow
def test_the_prompt_at_move_300_is_within_its_bound(solution):
    """The model fills every section: long goals, notes, summaries, commands and look-ups."""
    count = itertools.count()
    walk = list(solution[:20])

    def script(prompt):
        n = next(count)
        if prompt.system == scratchpad.SUMMARISER:
            return "summary " * 1000
        if n % 7 == 0:
            return call("add_knowledge", fact=f"{n} " + "fact " * 36)
        if n % 7 == 1:
            return call("status")
        action = walk.pop(0) if walk else f"examine {n}" + " enormous" * 11
        return call(action=action, thought="hm " * 999) + f"\n[GOAL] {n} " + "win " * 999

    model = ScriptedModel(script)
    played = run({"llm_max_tokens": 10**7}, model=model, max_moves=300)
    assert played.summary.model_moves == 300
    sizes = [len(prompt.system + prompt.user) for prompt in model.prompts]
    assert max(sizes) <= 40_000
    assert max(sizes[-100:]) <= 1.05 * max(sizes[-200:-100])
