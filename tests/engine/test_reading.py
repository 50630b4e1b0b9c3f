"""Reading a story's memory, its grammar and its replies."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lantern import LanternError
from lantern.common import game_commands as commands
from lantern.engine import replies, score_text
from lantern.engine.grammar import Slot, read_grammar
from lantern.engine.library import read_story
from lantern.engine.zmachine import ZMachine

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def test_names_are_decoded_with_their_abbreviations(games_dir):
    story = ZMachine(read_story(games_dir / "zork1.z5").data)
    names = {story.name(obj): obj for obj in story.objects}
    assert story.name(story.parent(names["small mailbox"])) == "West of House"
    assert "lamp" in story.synonyms[names["brass lantern"]]


@pytest.mark.parametrize(
    "file", ["zork1.z5", "sherlock.z5", "trinity.z4", "library.z5", "acorncourt.z5"]
)
def test_each_layout_of_grammar_is_read(games_dir, file):
    grammar = read_grammar(ZMachine(read_story(games_dir / file).data))
    shapes = {
        tuple("*" if isinstance(token, Slot) else "with" in token for token in line.tokens)
        for line in grammar.lines
        if "unlock" in line.verbs
    }
    assert ("*", True, "*") in shapes


@seeded
@given(st.text("abcdefghijklmnopqrstuvwxyzABCXYZ 019.,'<@", max_size=40))
def test_text_survives_encoding(text):
    codes = []
    for letter in text:
        if letter == " ":
            codes += [0]
        elif letter.isalpha():
            codes += [4] * letter.isupper() + [ord(letter.lower()) - ord("a") + 6]
        else:
            codes += [5, 6, ord(letter) >> 5, ord(letter) & 31]
    codes += [5] * (3 - len(codes) % 3)
    words = [a << 10 | b << 5 | c for a, b, c in zip(*[iter(codes)] * 3, strict=True)]
    words[-1] |= 0x8000
    memory = b"\x05" + bytes(63) + b"".join(word.to_bytes(2, "big") for word in words)
    assert ZMachine(memory).text(64) == text


@settings(seeded, max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 20_000), st.integers(0, 255)), max_size=300))
def test_a_damaged_story_is_read_without_an_exception(story, damage):
    data = bytearray(story.data)
    for address, value in damage:
        data[address] = value
    machine = ZMachine(bytes(data))
    grammar = read_grammar(machine)
    assert all(set(line.verbs) <= grammar.words for line in grammar.lines)
    for obj in machine.objects[:40]:
        assert len(set(machine.ancestors(obj))) == len(machine.ancestors(obj))
        assert isinstance(machine.name(obj), str)
    assert set(machine.synonyms) <= set(machine.objects)


@seeded
@given(st.text(max_size=140))
def test_a_cleaned_command_is_short_printable_ascii(text):
    try:
        line = commands.clean(text)
    except LanternError as refusal:
        assert "Send" in str(refusal)
    else:
        assert line.isascii()
        assert line.isprintable()
        assert "\\" not in line
        assert commands.clean(line) == line


@pytest.mark.parametrize(
    ("command", "chained"),
    [
        ("n. take all", True),
        ("open door then n", True),
        ("north, east", True),
        ("take lamp and open door", True),
        ("take lamp, go north", True),
        ("take lamp and restart", True),
        ("no. north", True),
        ("take lamp and sword", False),
        ("gnome, take torch", False),
        ('say "go. now"', False),
        ("ask mr. smith about key.", False),
        ("set dial to 3.5", False),
    ],
)
def test_chained_commands_are_recognised(command, chained):
    assert commands.is_chained(command) is chained


@pytest.mark.parametrize(
    "command", ["restart", "RESTAR", "restor", "instructi", "purloin key", "#ra"]
)
def test_commands_to_the_program_are_unfair_however_they_are_cut_short(command):
    assert not commands.is_fair(command)


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("You are empty-handed.", []),
        ("You are carrying nothing.", []),
        ("You have:\n  A sack\n  The sack contains:\n    A lunch", ["A sack", "A lunch"]),
        (
            "You are carrying a key, a lamp (lit, warm) and a hat.",
            ["a key", "a lamp (lit, warm)", "a hat"],
        ),
        ("You're not holding anything, but you're wearing a watch.", ["a watch"]),
    ],
)
def test_an_inventory_is_split_into_things(text, items):
    assert replies.items_in(text) == items


@pytest.mark.parametrize(
    ("text", "score", "most"),
    [
        ("You have so far scored 5 out of a possible 60, in 3 turns.", 5, 60),
        ("Your score is -10 (total of 350 points), in 3 moves.", -10, 350),
        ("There is no score in this story.", None, None),
        ("You have so far scored 0 out of a possible 0, in 1 turn.", 0, 0),
    ],
)
def test_a_score_is_read_or_unknown(text, score, most):
    stated = score_text.in_reply(text, loosely=True)
    assert ((stated.score, stated.maximum) if stated else (None, None)) == (score, most)


def test_a_timed_event_is_not_part_of_the_inventory():
    reply = 'You are carrying:\n  a rope\n  a hat (worn)\n   "Captain!" someone cries.'
    assert replies.items_in(reply) == ["a rope", "a hat (worn)"]
