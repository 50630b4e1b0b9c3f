"""Three model roles a move: an extractor reads the scene, a proposer suggests, a player picks."""

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.common.game_commands import directions_in, is_fair, normalise
from lantern.common.text import shorten
from lantern.llm.model import Prompt
from lantern.llm.parsing import parse_command, parse_fields, parse_list, parse_object
from lantern.policies import briefing
from lantern.policies.briefing import bullets, listing, section
from lantern.protocol import Record, Status

MAX_PROPOSALS = 5
MAX_PROPOSAL_WORDS = 8
MAX_HISTORY_SHOWN = 10
STORY_TOKENS = 2000

EXTRACTOR = """\
You read one scene of a text adventure. The verified data is true; add only what the text states. \
Reply with one JSON object and nothing else:
{"exits": [<directions>], "objects": [<things>], "characters": [<creatures and people>], \
"in_combat": <true or false>, "is_room_description": <true if the game just described a room>}"""

PROPOSER = f"""\
{briefing.PARSER_GAMES}

You advise the player. Reply with up to {MAX_PROPOSALS} commands that serve the objective, best \
first, one a line, and nothing else."""

PLAYER = f"""\
{briefing.PARSER_GAMES}

You may take a proposal or think of something better. Reply with one JSON object and nothing else:
{{"thinking": "<a sentence>", "action": "<one command>", "new_objective": <a new one, or null>}}"""

CORRECTION = 'Your reply had no action. Reply with {"thinking": "...", "action": "<one command>"}'


class Extraction(Record):
    """The extractor's reading, merged with what the tools verified."""

    exits: tuple[str, ...]
    objects: tuple[str, ...]
    characters: tuple[str, ...]
    in_combat: bool
    is_room_description: bool

    def as_section(self) -> str:
        return section(
            "SCENE",
            listing("Exits", self.exits),
            listing("Objects", self.objects),
            listing("Characters", self.characters),
            "You are in combat." if self.in_combat else "",
        )


class Layered(Policy):
    def __init__(self, context: Context) -> None:
        self._advisor = context.advisor
        self._memory = context.memory
        self._objective = briefing.FIRST_GOAL
        self._groundwork: tuple[Extraction, list[str]] | None = None  # kept until a move is played
        self._correction = ""

    async def decide(self, turn: Turn) -> Decision:
        if self._groundwork is None:
            scene = await self._extract(turn)
            self._groundwork = scene, await self._propose(turn, scene)
        decision = await self._choose(turn, *self._groundwork)
        return decision.model_copy(update={"goal": self._objective})

    def observe(self, step: Step, status: Status) -> None:
        self._correction = shorten(step.refusal, 300)
        if step.move:
            self._groundwork = None

    async def _extract(self, turn: Turn) -> Extraction:
        """Ask the extractor about the scene. If its reply is unusable, keep what the tools said."""
        status = turn.status
        user = (
            section(
                "VERIFIED",
                listing("Visible objects", status.visible_objects),
                listing("Exits walked", status.edges_here),
            )
            + section("STATE", briefing.situation(turn))
            + "Reply with the JSON object."
        )
        prompt = Prompt(system=EXTRACTOR, user=user, max_tokens=150)
        found = parse_object(await self._advisor.ask("extractor", prompt)) or {}
        if not found.keys() & Extraction.model_fields.keys():
            self._advisor.count_unusable()
        blocked = {command for command, outcome in status.outcomes_here.items() if outcome.failed}
        named = [*directions_in(status.description), *map(normalise, _names(found.get("exits")))]
        exits = [*status.edges_here, *(way for way in named if way not in blocked)]
        return Extraction(
            exits=tuple(dict.fromkeys(exits)),
            objects=tuple(dict.fromkeys([*status.visible_objects, *_names(found.get("objects"))])),
            characters=tuple(_names(found.get("characters"))),
            in_combat=_is_true(found.get("in_combat")),
            is_room_description=_is_true(found.get("is_room_description")),
        )

    async def _propose(self, turn: Turn, scene: Extraction) -> list[str]:
        """Ask the proposer. If its reply is unusable, use the suggestions and the exits."""
        user = (
            self._layers(turn, scene)
            + section("OBJECTIVE", self._objective)
            + "Reply with the commands, one a line."
        )
        prompt = Prompt(system=PROPOSER, user=user, max_tokens=60)
        proposals = [
            command
            for command in dict.fromkeys(parse_list(await self._advisor.ask("proposer", prompt)))
            if len(command.split()) <= MAX_PROPOSAL_WORDS and is_fair(command)
        ]
        if not proposals:
            self._advisor.count_unusable()
            proposals = [*turn.status.suggested_interactions[:3], *turn.status.untried_directions]
        return proposals[:MAX_PROPOSALS]

    async def _choose(self, turn: Turn, scene: Extraction, proposals: list[str]) -> Decision:
        user = (
            section("STORY SO FAR", briefing.story_so_far(self._memory, STORY_TOKENS))
            + self._layers(turn, scene)
            + section("PROPOSALS", bullets(proposals))
            + section("OBJECTIVE", self._objective)
            + briefing.hints(turn, briefing.untried_exits(turn.status))
            + section("WARNING", self._correction)
            + "Reply with the JSON object."
        )
        reply = await self._advisor.ask("player", Prompt(system=PLAYER, user=user))
        fields = parse_fields(reply, ("THINKING", "ACTION", "NEW_OBJECTIVE"))
        objective = shorten(fields.get("NEW_OBJECTIVE", ""), briefing.MAX_GOAL)
        if objective.lower() not in ("", "null", "none"):
            self._objective = objective
        thought = shorten(fields.get("THINKING", ""), 600)
        action = parse_command(fields.get("ACTION", ""))
        if not action:
            return briefing.unusable(self._advisor, CORRECTION, thought)
        workings: JsonValue = {"scene": scene.model_dump(mode="json"), "proposals": [*proposals]}
        decision = play(action, thought, "model")
        return decision.model_copy(update={"details": workings, "refusal": self._objection(action)})

    def _layers(self, turn: Turn, scene: Extraction) -> str:
        history = self._memory.here.attempts[-MAX_HISTORY_SHOWN:]
        return (
            section("STATE", briefing.situation(turn))
            + scene.as_section()
            + section("THIS ROOM SO FAR", bullets(attempt.line(160) for attempt in history))
        )

    def _objection(self, action: str) -> str:
        """Refuse a command that has failed here with no successful move since."""
        if self._memory.recent_failures(action):
            return f'"{action}" has just failed here, and nothing has changed. Try another.'
        return ""


def _names(value: JsonValue) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [shorten(item, 40).lower() for item in items if isinstance(item, str) and item][:15]


def _is_true(value: JsonValue) -> bool:
    return str(value).lower() in ("true", "yes")
