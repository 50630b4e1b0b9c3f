"""What each model call of the two-phase and layered policies is given, and what comes of it."""

import json

import pytest

from lantern import LanternError
from lantern.policies import layered, two_phase
from tests.agent.runs import run, section
from tests.scripted import ScriptedModel, in_turn

pytestmark = pytest.mark.slow


def model_with(scripts):
    """A model with a list of replies for each system prompt."""
    roles = {system: in_turn(replies) for system, replies in scripts.items()}
    return ScriptedModel(lambda prompt: roles[prompt.system](prompt))


def choice(*ranked):
    return (
        f"THOUGHT: Hm.\nPROMISING_ACTIONS: {', '.join(ranked)}\n"
        f"REASONING: Why not.\nCHOSEN_ACTION: {ranked[0]}"
    )


def two_phase_run(choices, digests, max_moves):
    model = model_with({two_phase.CHOOSE: choices, two_phase.DIGEST: digests})
    return run({"agent_policy": "two-phase", "lookahead": "peek"}, model=model, max_moves=max_moves)


def test_two_phase_chooses_digests_and_ranks_again_on_a_revisit():
    choices = [choice("north", "wait"), choice("south"), choice("jump", "north"), choice("wait")]
    digests = [
        "OUTCOME_SUMMARY: Reached a beach.\nSUCCESS: Partly\nKEY_INFO: A boathouse is west.",
        "**Outcome summary:** Came back.\n**Success:** yes\n**Key info:** none",
    ]
    played = two_phase_run(choices, digests, 4)
    roles = [call.role for step in played.steps for call in step.model_calls]
    assert roles == ["choose", *["digest", "choose"] * 3]
    assert played.actions == ["north", "south", "jump", "wait"]
    assert played.steps[0].thought == "Hm. Why not."

    first, beach, revisit, after = played.prompts("choose")
    assert "Visits: 1\nValid actions: north" in section(first, "THIS ROOM")
    assert "Rank them again" not in first
    digest = played.prompts("digest")[0]
    assert section(digest, "COMMAND") == "north (in Jetty)"
    assert "Several million pebbles" in section(digest, "RESULT")
    assert section(beach, "FACTS FROM OTHER ROOMS") == "- A boathouse is west."
    assert section(revisit, "TRIED HERE") == (
        "- north -> Reached a beach. Worked: partly. Fact: A boathouse is west."
    )
    assert "Several million pebbles" in section(revisit, "STORY SO FAR")
    assert "Visits: 2" in revisit and "last time: north, wait\nRank them again" in revisit
    assert "last time: jump, north\n" in after


def test_two_phase_keeps_ten_promising_actions():
    played = two_phase_run([choice(*(f"push thing{n}" for n in range(14)))], [""], 1)
    assert len(played.steps[0].details["promising"]) == 10


def test_two_phase_recovers_from_a_malformed_reply_in_either_phase():
    choices = ["THOUGHT: Hm.", choice("take moon"), choice("north")]
    played = two_phase_run(choices, ["Well, that happened."], 2)
    assert played.actions == ["take moon", "north"]
    assert played.summary.usage.unusable_replies == 2
    _, corrected, last = played.prompts("choose")
    assert section(corrected, "WARNING") == two_phase.CORRECTION
    reply = played.steps[1].move.text
    assert section(last, "TRIED HERE") == f"- take moon -> {reply} Worked: not at all."


def test_two_phase_warns_of_stagnation():
    prompts = two_phase_run([choice("wait")], ["OUTCOME_SUMMARY: No."], 11).prompts("choose")
    assert [n for n, prompt in enumerate(prompts) if "No points and no new room" in prompt] == [10]


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("Taken. The cat runs off to the northeast.", "Consider following it northeast."),
        ("The ball rolls away.", "Consider following it."),
        ("The porter leaves through the west door.", "Consider following it west."),
        ("You walk off to the north.", ""),
        ("A pile of leaves lies to the east.", ""),
    ],
)
def test_two_phase_points_after_what_just_left(text, ending):
    assert two_phase.departure_hint(text).rpartition('" ')[2] == ending


def test_two_phase_refuses_look_ahead_none():
    with pytest.raises(LanternError, match="--lookahead peek"):
        run({"agent_policy": "two-phase"}, model=ScriptedModel([""]))


def pick(action, objective=None):
    return json.dumps({"thinking": "So.", "action": action, "new_objective": objective})


def layered_run(scenes, proposals, picks, max_moves):
    scripts = {layered.EXTRACTOR: scenes, layered.PROPOSER: proposals, layered.PLAYER: picks}
    return run({"agent_policy": "layered"}, model=model_with(scripts), max_moves=max_moves)


def test_layered_passes_each_role_s_answer_to_the_next():
    scene = {"exits": ["U"], "objects": ["Mist"], "characters": ["ferryman"], "in_combat": True}
    picks = [pick("wait", "Reach the beach"), f"```json\n{pick('north')}\n```"]
    played = layered_run([json.dumps(scene)], ["1. north\n2. restart\n3. wait"], picks, 2)
    assert [call.role for call in played.steps[0].model_calls] == [
        "extractor",
        "proposer",
        "player",
    ]
    assert played.actions == ["wait", "north"]
    assert (played.steps[0].thought, played.steps[1].goal) == ("So.", "Reach the beach")

    extractor, proposer, player = (played.prompts(r) for r in ("extractor", "proposer", "player"))
    assert "planks" in section(extractor[0], "VERIFIED")
    assert "Room: Jetty. Score: 0 of 100." in section(extractor[0], "STATE")
    exits, objects, characters, combat = section(proposer[0], "SCENE").splitlines()
    assert (exits, characters) == ("Exits: north, up", "Characters: ferryman")
    assert "planks" in objects and objects.endswith("mist") and "combat" in combat
    assert section(player[0], "SCENE") == section(proposer[0], "SCENE")
    assert section(player[0], "PROPOSALS") == "- north\n- wait"
    assert section(player[1], "THIS ROOM SO FAR").startswith("- wait -> ")
    assert section(proposer[1], "OBJECTIVE") == section(player[1], "OBJECTIVE") == "Reach the beach"


@pytest.mark.parametrize("junk", ["", "I am not sure what you would like me to do here."])
def test_layered_recovers_from_a_malformed_reply_in_every_role(junk):
    played = layered_run([junk], [junk], [junk, pick("north")], 1)
    assert played.actions == ["north"]
    assert played.summary.usage.unusable_replies == 3
    assert played.summary.usage.calls == 4  # only the player is asked again
    prompt = played.prompts("player")[1]
    assert section(prompt, "SCENE").startswith("Exits: north\nObjects: ")
    assert section(prompt, "PROPOSALS").startswith("- north\n")
    assert section(prompt, "WARNING") == layered.CORRECTION


def test_layered_validates_the_action_before_it_is_played():
    picks = [pick("take moon"), pick("Take the moon"), pick("undo"), pick("north")]
    played = layered_run(['{"exits": 3, "objects": [{}]}'], ["north"], picks, 2)
    assert played.actions == ["take moon", "north"]
    assert "has just failed" in played.steps[1].refusal
    assert "not allowed" in played.steps[2].refusal
