"""Replies as models really write them."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lantern.agent.records import Decision
from lantern.llm.parsing import parse_command, parse_commands, parse_fields, parse_object
from lantern.llm.tool_calls import parse_tool_call
from tests.scripted import call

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
    "no quotes": "TOOL: play_action\nARGS: {action: open door}",
    "trailing comma": 'TOOL: play_action\nARGS: {"action": "open door",}',
    "unclosed": 'TOOL: play_action\nARGS: {"action": "open door"',
    "bare": "TOOL: play_action\nARGS: open door",
    "quoted": 'TOOL: play_action\nARGS: "open door"',
    "list": 'TOOL: play_action\nARGS: ["open door"]',
    "keyword": 'TOOL: play_action\nARGS: action="open door"',
    "bare keyword": "TOOL: play_action\nARGS: action: open door",
    "other key": 'TOOL: play_action\nARGS: {"command": "open door"}',
    "split": 'TOOL: play_action\nARGS: {"action": "open", "object": "door"}',
    "extra key": 'TOOL: play_action\nARGS: {"action": "open door", "reason": "shut"}',
    "function": 'TOOL: play_action("open door")',
    "function keyword": "TOOL: play_action(action='open door')",
    "same line": 'TOOL: play_action {"action": "open door"}',
    "no ARGS label": 'TOOL: play_action\n{"action": "open door"}',
    "spaced name": 'TOOL: play action\nARGS: {"action": "open door"}',
    "no TOOL": 'THOUGHT: Shut.\nARGS: {"action": "open door"}',
    "verb as tool": 'TOOL: open\nARGS: {"object": "door"}',
    "verb twice": 'TOOL: open\nARGS: {"action": "open door"}',
    "command as tool": "TOOL: open door\nARGS: {}",
    "snake command": "TOOL: open_door\nARGS: None",
    "action label": "THOUGHT: Shut.\nACTION: open door",
    "action input": "Thought: Shut.\nAction: play_action\nAction Input: open door",
    "json": '{"thought": "Shut.", "tool": "play_action", "args": {"action": "open door"}}',
    "json action": '{"action": "open door"}',
    "native": '<tool_call>{"name": "play_action", "arguments": {"action": "open door"}}',
    "reasoning": f"<think>{call(action='north')}</think>\n{call(action='open door')}",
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
        ("TOOL: peek\nARGS: north", ("peek_action", {"action": "north"})),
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
        ("TOOL: follow_route", ("play_action", {"action": "follow route"})),
        ('TOOL: go\nARGS: {"direction": "o"}', ("play_action", {"action": "go o"})),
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
        "TOOL: play_action\nARGS: {}",
        'TOOL: play_action\nARGS: {"action": null}',
        'TOOL: play_action\nARGS: {"action": "", "reason": "none yet"}',
        'TOOL: play_action\nARGS: {"action": "open the d',
        'TOOL: calculator\nARGS: {"sum": "2 + 2"}',
        f"THOUGHT: Hm.\nTOOL: play_action\n\n{call(action='north')}",
        f"<think>{call(action='north')}",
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
        "Here are my ideas:\n1. take key (it may fit)\n2) `go north` - untried\n3. take key",
        "- **take key**: it may fit\n- go north.",
    ],
)
def test_lists_of_commands(text):
    assert parse_commands(text) == ["take key", "go north"]


PIECES = [
    *"{}[]()\"'`*:,\\\n =",
    *["THOUGHT:", "\nTOOL: ", "\nARGS: ", "ACTION:", "play_action", "add_knowledge", "open"],
    *['{"action": ', '"north"', '"\\ud800"', "NaN", "1e999", "null", "```", "<think>", "\x00"],
]
REPLIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=25).map("".join)
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@QUICK
@given(REPLIES)
def test_any_reply_gives_nothing_or_a_call_that_can_be_sent(reply):
    assert all(0 < len(command) <= 80 for command in parse_commands(reply))
    assert "\n" not in parse_command(reply)
    assert parse_fields(reply, ["A_B", "ACTION"]).keys() <= {"A_B", "ACTION"}
    json.dumps(parse_object(reply), allow_nan=False, ensure_ascii=False).encode()
    if parsed := parse_tool_call(reply):
        assert all(parsed.arguments.values())
        assert Decision(by="model", **parsed._asdict()).model_dump_json()


@QUICK
@given(st.from_regex(r"[a-z]+( [a-z'\"0-9]+){0,4}", fullmatch=True), REPLIES)
def test_whatever_follows_a_call_does_not_change_it(command, rest):
    parsed = parse_tool_call(f"{call(action=command)}\n\n{rest}")
    assert parsed == ("Let me see.", "play_action", {"action": command})


@pytest.mark.parametrize("piece", ["{", '{"a":', "[", '"', "*", " ", "\n", "TOOL: ", "a='"])
def test_a_reply_stuck_in_a_rut_does_not_hang_the_parser(piece):
    started = time.process_time()
    parse_tool_call(f"TOOL: play_action\nARGS: x{piece * 20_000}"[:20_000])
    parse_tool_call((piece * 20_000)[:20_000])
    assert time.process_time() - started < 5
