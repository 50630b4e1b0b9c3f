"""Replies as models really write them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lantern import Decision
from lantern.common.arguments import coerce
from lantern.llm import parsing
from lantern.llm.parsing import parse_command, parse_fields, parse_list, parse_object
from lantern.settings import PROJECT_DIR
from tests.scripted import call


def parse_tool_call(reply, tools=None):
    """The call in a reply, with the usual tools on offer unless others are given."""
    usual = {name: schema() for name in ("valid_actions", "get_map", "inventory", "memory")}
    usual |= {name: schema("action", action=TEXT) for name in ("play_action", "peek_action")}
    usual["add_knowledge"] = schema("fact", fact=TEXT)
    return parsing.parse_tool_call(reply, tools or usual)


OPEN_DOOR = {
    "plain": call(action="open door"),
    "crlf": call(action="open door").replace("\n", "\r\n"),
    "one line": 'THOUGHT: Shut. TOOL: play_action ARGS: {"action": "open door"}',
    "lower case": 'thought: Shut.\ntool: Play_Action\nargs: {"Action": "open door"}',
    "bold": '**THOUGHT:** Shut.\n**TOOL:** `play_action`\n**ARGS:** `{"action": "open door"}`',
    "bold, colon outside": '**TOOL**: play\\_action\n**ARGS**: {"action": "open door"}',
    "headings": '## Thought\nShut.\n## Tool\nplay_action\n## Args\n{"action": "open door"}',
    "brackets": '[THOUGHT] Shut.\n[TOOL] play_action\n[ARGS] {"action": "open door"}',
    "numbered": '1. THOUGHT: Shut.\n2. TOOL: play_action\n3. ARGS: {"action": "open door"}',
    "fenced": f"Sure!\n```\n{call(action='open door')}\n```\nGood luck.",
    "fenced args": 'TOOL: play_action\nARGS:\n```json\n{\n  "action": "open door"\n}\n```',
    "single quotes": "TOOL: play_action\nARGS: {'action': 'open door'}",
    "curly quotes": "TOOL: play_action\nARGS: {\u201caction\u201d: \u201copen door\u201d}",
    "bare key": 'TOOL: play_action\nARGS: {action: "open door"}',
    "trailing comma": 'TOOL: play_action\nARGS: {"action": "open door",}',
    "unclosed": 'TOOL: play_action\nARGS: {"action": "open door"',
    "bare": "TOOL: play_action\nARGS: open door",
    "quoted": 'TOOL: play_action\nARGS: "open door"',
    "list": 'TOOL: play_action\nARGS: ["open door"]',
    "keyword": 'TOOL: play_action\nARGS: action="open door"',
    "other key": 'TOOL: play_action\nARGS: {"command": "open door"}',
    "extra key": 'TOOL: play_action\nARGS: {"action": "open door", "reason": "shut"}',
    "function": 'TOOL: play_action("open door")',
    "function keyword": "TOOL: play_action(action='open door')",
    "same line": 'TOOL: play_action {"action": "open door"}',
    "no ARGS label": 'TOOL: play_action\n{"action": "open door"}',
    "no TOOL": 'THOUGHT: Shut.\nARGS: {"action": "open door"}',
    "command as tool": "TOOL: open door\nARGS: {}",
    "action label": "THOUGHT: Shut.\nACTION: open door",
    "action input": "Thought: Shut.\nAction: play_action\nAction Input: open door",
    "json": '{"thought": "Shut.", "tool": "play_action", "args": {"action": "open door"}}',
    "json action": '{"action": "open door"}',
    "native": '<tool_call>{"name": "play_action", "arguments": {"action": "open door"}}',
    "reasoning": f"<think>{call(action='north')}</think>\n{call(action='open door')}",
    "unopened reasoning": f"{call(action='west')}\n</think>\n{call(action='open door')}",
    "other reasoning tags": f"[THINK]{call(action='west')}[/THINK]{call(action='open door')}",
    "channels": f"<|channel|>analysis<|message|>{call(action='west')}<|end|>"
    f"<|channel|>final<|message|>{call(action='open door')}<|return|>",
    "bare key on its own line": 'TOOL: play_action\nARGS: {\n  action: "open door"\n}',
    "only a function": 'play_action("open door")',
    "end token": "ACTION: open door<|im_end|>",
    "action object": 'Action: {\n  "action": "open door"\n}',
    "a bare command": "open door",
    "a bare command after a prompt sign": "> open door.",
    "other markers": f"<|channel>thought\n{call(action='w')}<channel|>{call(action='open door')}",
    "unknown tags": f"<ponder>{call(action='west')}</ponder>{call(action='open door')}</s>",
    "markup after": f"{call(action='open door')}\nIt is [b]shut[/b], <i>I</i> think.",
    "unknown markers": f"<|ponder|>{call(action='west')}<|done|>{call(action='open door')}",
    "invented reply": call(action="open door") + "\n\n[Score: 5 | Moves: 2]\nIt opens. {",
    "invented turns": f"{call(action='open door')}\n\nIt opens.\n\n{call(action='north')}",
}


@pytest.mark.parametrize("reply", OPEN_DOOR.values(), ids=OPEN_DOOR)
def test_every_way_of_writing_a_move(reply):
    assert parse_tool_call(reply)[1:] == ("play_action", {"action": "open door"})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("TOOL: get_map", ("get_map", {})),
        ("[THOUGHT] Lost.\n[TOOL] get_map\n[ARGS] {}", ("get_map", {})),
        ('TOOL: inventory\nARGS: {"action": "all"}', ("inventory", {})),
        ("TOOL: add_knowledge\nARGS: Code: 7 (red)", ("add_knowledge", {"fact": "Code: 7 (red)"})),
        ('TOOL: add_knowledge\nARGS: {"note": "a } b"}', ("add_knowledge", {"fact": "a } b"})),
        # The next two are SmolLM2-1.7B's, which copies the brackets of the prompt's sections.
        (
            '[TOOL] play_action\nARGS: {"action": "take leaflet"}',
            ("play_action", {"action": "take leaflet"}),
        ),
        (
            '[TOOL] play_action\nARGS: {"action": "go west"}\n\n\n'
            "THOUGHT: Go to the west exit of the room.\n"
            'TOOL: play_action\nARGS: {"action": "go north"}',
            ("play_action", {"action": "go west"}),
        ),
        ("TOOL: north", ("play_action", {"action": "north"})),
        ("ACTION: get map", ("play_action", {"action": "get map"})),
        ("ACTION: get_map", ("get_map", {})),
        ("ACTION: xyzzy", ("play_action", {"action": "xyzzy"})),
        (call(action="get map"), ("play_action", {"action": "get map"})),
        (call(action="inventory"), ("play_action", {"action": "inventory"})),
        (call(action=2), ("play_action", {"action": "2"})),
        ("ACTION: play piano", ("play_action", {"action": "play piano"})),
        (call(action='say "it\'s me"'), ("play_action", {"action": 'say "it\'s me"'})),
    ],
)
def test_other_calls(reply, expected):
    assert parse_tool_call(reply)[1:] == expected


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I will go north and open the door.",
        "1. **Look again**: it may help.\n2. **Go north**: so may this.",
        "THOUGHT: I wonder",
        'THOUGHT: I might send {"action": "north"}, but',
        "TOOL: play_action\nARGS: {}",
        'TOOL: play_action\nARGS: {"action": null}',
        'TOOL: play_action\nARGS: {"action": "", "reason": "none yet"}',
        'TOOL: play_action\nARGS: {"action": "open the d',
        'TOOL: calculator\nARGS: {"sum": "2 + 2"}',
        f"THOUGHT: Hm.\nTOOL: play_action\n\n{call(action='north')}",
        f"<think>{call(action='north')}",
        f"<think>{call(action='north')}</think>",
        f"<|channel>thought\n{call(action='north')}",
        "Sure, let me think about it",
    ],
)
def test_no_move_is_guessed(reply):
    assert parse_tool_call(reply) is None


@pytest.mark.parametrize(
    "text",
    [
        "take key, go north",
        "[take key, go north]",
        '["take key", "go north"]',
        '[\n  "take key",\n  "go north"\n]',
        "Here are my ideas:\n1. take key (it may fit)\n2) `go north` - untried",
        "- **take key**: it may fit\n- go north.",
    ],
)
def test_lists_of_commands(text):
    assert parse_list(text) == ["take key", "go north"]


NOT_COMMANDS = [
    *["None", "N/A", "null", "none required", "...", "{", "}", "===", "?", "take <item>"],
    *["play_action", "search[door]", "I will go north", "Let's open the door", "get_location"],
]


@pytest.mark.parametrize("text", NOT_COMMANDS)
def test_what_is_no_command_is_never_given_as_one(text):
    replies = [f"Action: {text}", f"TOOL: {text}", f"TOOL: play_action\nARGS: {text}"]
    replies += [call(action=text), text]
    for tools in (None, TOOLS):
        assert [parse_tool_call(reply, tools) for reply in replies] == [None] * len(replies)
    assert (parse_command(text), parse_list(text)) == ("", [])
    assert parse_list(f"north\n{text}") == ["north"]


@pytest.mark.parametrize(
    "command",
    [
        "i",
        "no",
        "7",
        "the red one",
        "robot, go east",
        "who is Floyd",
        'say "it is <me>"',
        "set 3.5",
        "wait for the guard",
        "insert coin",
    ],
)
def test_unusual_commands_are_commands(command):
    assert parse_tool_call(call(action=command)).arguments == {"action": command}
    assert parse_tool_call(call("queue", commands=[command]), TOOLS).arguments == {
        "commands": [command]
    }
    assert parse_command(command) == command


def schema(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
TEXTS, MAYBE_TEXT = {"type": "array", "items": TEXT}, {"anyOf": [TEXT, {"type": "null"}]}
TOOLS = {
    "play_action": schema("action", action=TEXT),
    "experiment": schema(
        "commands", commands=TEXTS, room=MAYBE_TEXT, carrying=TEXTS, resume={"type": "boolean"}
    ),
    "findings": schema(room=MAYBE_TEXT),
    "go_to": schema("room", room=TEXT),
    "explore": schema("moves", moves=INTEGER),
    "queue": schema("commands", commands=TEXTS),
    "finish_study": schema(),
    "look_around": schema(),
    "markSpot": schema("at", labelText=TEXT, at={"$ref": "#/$defs/At"})
    | {"$defs": {"At": schema(x=INTEGER, y=INTEGER)}},
}


IDEAS = ["open door", "gnome, sit", "move rug; open hatch"]


@pytest.mark.parametrize(
    "given",
    [
        '{"commands": ["open door", "gnome, sit", "move rug; open hatch", "<command>"]}',
        "{commands: ['open door', 'gnome, sit', 'move rug; open hatch',]}",
        '{"actions": ["open door", "gnome, sit", "move rug; open hatch"], "reason": "why not"}',
        "{'commands': ['open door', 'gnome, sit', 'move rug; open hatch', 'put lamp i",
        '```json\n[\n  "open door",\n  "gnome, sit",\n  "move rug; open hatch"\n]\n```',
        '[{"command": "open door", "why": "it is shut"}, {"command": "gnome, sit"},\n'
        ' {"command": "move rug; open hatch"}, {"command": "put',
        "\n- open door\n- gnome, sit\n- move rug; open hatch",
        "Here are my ideas:\n\n1. open door (it is shut)\n2) **gnome, sit**\n"
        "3. To see what is under it, type `move rug; open hatch`\n\nI hope that this helps!",
    ],
)
def test_every_way_of_writing_a_list(given):
    parsed = parse_tool_call(f"THOUGHT: Try.\nTOOL: experiment\nARGS: {given}", TOOLS)
    assert parsed == ("Try.", "experiment", {"commands": IDEAS})


def test_a_list_that_is_cut_off_gives_its_whole_commands_and_its_room():
    assert parse_list("1. dig\n2. put lamp in", is_cut_off=True) == ["dig"]
    reply = (
        'TOOL: experiment\nARGS: {"room": "Hall", "commands": ["wait", "wait", "say \\"hi\\"", "pu'
    )
    arguments = {"room": "Hall", "commands": ["wait", "wait", 'say "hi"']}
    assert parsing.parse_tool_call(reply, TOOLS, is_cut_off=True).arguments == arguments


def test_small_real_models_lists_give_their_commands_and_none_of_their_prose():
    """SmolLM2's raw replies to a study prompt of the bundled story."""
    lines = (PROJECT_DIR / "tests/data/broad-replies.jsonl").read_text().splitlines()
    lists = [parse_list(r["reply"], r["cut_off"]) for r in map(json.loads, lines)]
    assert {"row", "use another plank as a paddle"} <= set(lists[1])  # numbered calls, cut off
    assert not any(" X" in idea or len(idea.split()) > 10 for ideas in lists for idea in ideas)
    assert lists[6] == []


FULL = {"commands": ["dig"], "room": "Beach", "carrying": ["spade"], "resume": False}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (call("experiment", **FULL), ("experiment", FULL)),
        (call("experiment", **FULL | {"carrying": "spade", "resume": "no"}), ("experiment", FULL)),
        ("TOOL: findings", ("findings", {})),
        ("TOOL: findings (for an overview)\nARGS: None", ("findings", {})),
        ("TOOL: findings\nARGS: Hall\nThen I shall see.", ("findings", {"room": "Hall"})),
        ("TOOL: go_to\nARGS: Maze (2)", ("go_to", {"room": "Maze (2)"})),
        ('TOOL: go_to\nARGS: {"location": "Attic"}', ("go_to", {"room": "Attic"})),
        ("ACTION: go to bed", ("play_action", {"action": "go to bed"})),
        ("ACTION: explore cave", ("play_action", {"action": "explore cave"})),
        (call("explore", moves="8"), ("explore", {"moves": 8})),
        (call("go_to"), None),
        (call("queue", commands=[]), None),
        ("finish_study", ("finish_study", {})),
        ("TOOL: get_map", None),
        (
            "TOOL: markspot\nARGS: {'at': {'x': 1, 'y': 2}, 'labelText': 'here'}",
            ("markSpot", {"at": {"x": 1, "y": 2}, "labelText": "here"}),
        ),
    ],
)
def test_arguments_are_named_here_and_typed_by_the_server(reply, expected):
    call = parse_tool_call(reply, TOOLS)
    assert (
        call and (call.tool, coerce(call.tool, TOOLS[call.tool], call.arguments)[0])
    ) == expected


PIECES = [
    *["experiment", "explore", "markSpot", '{"commands": ', "room=", ";"],
    *"{}[]()\"'`*:,\\\n =",
    *["THOUGHT:", "\nTOOL: ", "\nARGS: ", "ACTION:", "play_action", "add_knowledge", "open"],
    *['{"action": ', '"north"', '"\\ud800"', "NaN", "1e999", "null", "```", "<think>", "\x00"],
]
REPLIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=25).map("".join)
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@QUICK
@given(REPLIES)
def test_any_reply_gives_nothing_or_a_call_that_can_be_sent(reply):
    assert not any("\n" in command for command in parse_list(reply))
    assert "\n" not in parse_command(reply)
    assert parse_fields(reply, ["A_B", "ACTION"]).keys() <= {"A_B", "ACTION"}
    json.dumps(parse_object(reply), allow_nan=False, ensure_ascii=False).encode()
    if parsed := parse_tool_call(reply):
        assert all(parsed.arguments.values())
        assert Decision(by="model", **parsed._asdict()).model_dump_json()
    for tool in ("experiment", "markSpot"):
        if parsed := parse_tool_call(f"TOOL: {tool}\nARGS: {reply}", TOOLS):
            assert parsed.arguments.keys() >= set(TOOLS[parsed.tool]["required"])
            assert Decision(by="model", **parsed._asdict()).model_dump_json()


@QUICK
@given(st.from_regex(r"[a-z]+( [a-z'\"0-9]+){0,4}", fullmatch=True), REPLIES)
def test_whatever_follows_a_call_does_not_change_it(command, rest):
    parsed = parse_tool_call(f"{call(action=command)}\n\n{rest}")
    assert parsed == ("Let me see.", "play_action", {"action": command})


@pytest.mark.parametrize("piece", ["{", '{"a":', "[", '"', "*", " ", "\n", "TOOL: ", "a='"])
@pytest.mark.timeout(60)
def test_a_reply_stuck_in_a_rut_does_not_hang_the_parser(piece):
    first = parse_tool_call(f"TOOL: play_action\nARGS: x{piece * 20_000}"[:20_000])
    parse_tool_call(f"TOOL: experiment\nARGS: {piece * 20_000}"[:20_000], TOOLS)
    assert parse_tool_call((piece * 20_000)[:20_000]) is None
    assert first is None or first.tool == "play_action"


def test_a_blank_among_an_experiments_commands_is_a_key_press():
    tools = {"experiment": schema("commands", commands=TEXTS)}
    reply = 'TOOL: experiment\nARGS: {"commands": ["climb stage", "", "north"]}'
    assert parse_tool_call(reply, tools).arguments == {"commands": ["climb stage", "", "north"]}
