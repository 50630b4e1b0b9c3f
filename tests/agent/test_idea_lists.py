"""Lists of ideas, as models write them."""

import json

import pytest

from lantern.llm.idea_lists import parse_ideas
from lantern.settings import PROJECT_DIR

IDEAS = ["open door", "gnome, sit", "move rug; open hatch"]
CALL = "THOUGHT: The rug hides something.\nTOOL: try_each\nARGS:"


@pytest.mark.parametrize(
    "reply",
    [
        CALL + ' {"commands": ["open door", "gnome, sit", "move rug; open hatch", "<command>"]}',
        CALL + " {'commands': ['open door', 'gnome, sit', 'move rug; open hatch', 'put lamp i",
        CALL + "\n- open door\n- gnome, sit\n- move rug; open hatch",
        '```json\n[\n  "open door",\n  "gnome, sit",\n  "move rug then open hatch"\n]\n```',
        '[{"command": "open door", "why": "it is shut"}, {"command": "gnome, sit"},\n'
        ' {"command": "move rug; open hatch", "room": "Hall"}, {"command": "put',
        "open door\ngnome, sit\nmove rug; open hatch\nopen door",
        "Here are my ideas:\n\n1. Open door (it is shut)\n2) **gnome, sit**\n"
        "3. To see what is under it, type `move rug; open hatch`\n\nI hope that this helps!",
        "**Hall:**\n* open door - it is shut\n\n### Cellar\n* Cellar: gnome, sit\n"
        '* "move rug; open hatch"',
    ],
)
def test_a_list_is_understood_however_it_is_written(reply):
    assert parse_ideas(reply, rooms=["Hall", "Cellar"]).ideas == IDEAS


def test_a_line_that_is_cut_off_is_left_out():
    assert parse_ideas("1. dig\n2. put lamp in", is_cut_off=True).ideas == ["dig"]
    assert parse_ideas("1. dig\n2. sing\n", is_cut_off=True).ideas == ["dig", "sing"]


def test_commas_part_commands_and_the_room_and_the_thought_are_kept():
    assert parse_ideas("open door, take key, north").ideas == ["open door", "take key", "north"]
    listed = parse_ideas(CALL + ' {"room": "Hall", "commands": ["say \\"echo\\""]}')
    assert listed == ("The rug hides something.", ['say "echo"'], "Hall")


def test_small_real_models_lists_give_their_commands_and_none_of_their_prose():
    """SmolLM2's raw replies to a broad prompt of the bundled story."""
    lines = (PROJECT_DIR / "tests/data/broad-replies.jsonl").read_text().splitlines()
    lists = [parse_ideas(r["reply"], r["cut_off"]).ideas for r in map(json.loads, lines)]
    assert lists[1] == [  # numbered calls, the last of them cut off
        "row",
        "ask the lighthouse board about lending a boat",
        "use one plank as a spear",
        "use another plank as a paddle",
    ]
    assert (lists[2], lists[5], lists[6]) == ([], ["watch", "examine", "take"], [])
    assert not any(" x" in idea or idea.startswith("a ") for ideas in lists for idea in ideas)
