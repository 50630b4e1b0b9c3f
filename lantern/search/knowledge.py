"""Everything that one batch of the search hands on to the next."""

from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.actions.candidates import Candidate
from lantern.search.simulation.positions import Line, Step
from lantern.search.simulation.story_stats import Changes, StoryStats
from lantern.study_protocol import Verdict

Owner = int | tuple[str, int]
"""What a command is filed under: an object, a word in a room, or with no word the room itself."""
Discovery = tuple[str, int]
"""A kind, such as "room", "reward", "thing" or "deed", and a number for which one."""
Idea = tuple[str, ...]


class Action(NamedTuple):
    """A command that has had an effect, or has drawn a reply of its own."""

    candidate: Candidate
    weight: float
    """How promising it is. The greater the weight, the more often the command is tried."""
    reply: int = 0
    failures: int = 0


class Remark(NamedTuple):
    """A reply that the story's author wrote for the occasion."""

    room: int
    command: str
    text: bytes
    worked: bool

    @property
    def is_direction(self) -> bool:
        return self.command in DIRECTION_WORDS


class IdeaTry(NamedTuple):
    """What the story said to an idea somewhere."""

    room: int
    to: int
    typed: str
    text: bytes
    worked: bool
    verdict: Verdict
    points: int = 0
    failed_step: str = ""
    failed_text: bytes = b""


class Knowledge(StoryStats):
    """`StoryStats` says how these tables are handed on."""

    def __init__(self) -> None:
        super().__init__()
        # The world
        self.watched: dict[int, int] = {}
        """For each address, the bits that some command has been seen to change."""
        self.minor: dict[tuple[int, int], bool] = {}
        """For each fact, whether it first came of dropping, closing or destroying something."""
        self.rooms: dict[int, bytes] = {}
        """What `look` prints in each room, or nothing if it has only been entered in the dark."""
        self.ways: dict[int, dict[str, int]] = {}
        """For each room, where each command has led."""
        self.sightings: dict[int, dict[str, int]] = {}
        """For each room, the names of the things first seen there, and their objects."""
        self.carried: dict[int, str] = {}
        self.same_rewards: dict[int, int] = {}

        # What the story has said
        self.stock: dict[int, int] = {}
        """For each reply that many commands get, the only room where it was heard, or else 0."""
        self.remarks: dict[int, Remark] = {}
        self.scenes: dict[int, tuple[tuple[int, bytes], ...]] = {}
        """For each room, what happened while waiting there, with the number of each turn."""
        self.lines: dict[int, int] = {}
        """For the hash of each line of text, how often waiting has printed it."""
        self.words: dict[int, dict[str, bool]] = {}
        self.quoted: dict[int, dict[str, bool]] = {}
        """For each room, the nouns and the quoted phrases that were read there."""
        self.topics: dict[str, float] = {}
        """Words to ask about or to say, each with its cost."""
        self.named_verbs: dict[str, str] = {}
        """The story's own verbs that its text has used, by their keys in its dictionary."""

        # Commands
        self.working: dict[Owner, dict[str, Action]] = {}
        self.refused: dict[Owner, dict[str, Action]] = {}
        self.effects: dict[int, str] = {}
        """For the hash of each effect, the one command that stands for it."""
        self.scoring: dict[int, dict[tuple[str, str], bool]] = {}
        """For each room, the templates that have scored there, each with the thing acted on."""
        self.counts: dict[int, int] = {}
        """For the hash of a key, how often or how far something has been tried."""
        self.odds: dict[int, tuple[float, int]] = {}
        """For the hash of a key, how promising a retry is, and how many there have been."""
        self.blankets: dict[int, tuple[str, int]] = {}
        """For a room where nearly everything got one refusal: such a command, and that reply."""
        self.dials: dict[str, float] = {}
        """Settings that adjust themselves."""
        self.ideas: dict[Idea, int] = {}
        """The caller's ideas, each with the room that it is meant for, or 0."""
        self.wordings: dict[str, str] = {}
        self.forget_lines()

    def forget_lines(self) -> None:
        """Lines of play start from the real game's position, so they lapse when that changes."""
        self.discoveries: dict[Discovery, Line] = {}
        """The shortest known line to each."""
        self.tries: dict[Idea, dict[int, IdeaTry]] = {}
        """For each idea, the distinct replies that it has had."""
        self.recipes: dict[Discovery, Line] = {}
        """The same, cut down to the steps that are needed."""
        self.visits: dict[Discovery, int] = {}
        """How many batches have made each discovery."""
        self.routes: dict[tuple[int, int], Line] = {}
        """Lines that fit the moves left, by their score and the negative of their length."""
        self.tours: dict[tuple[float, float], Line] = {}
        """Routing's best plans, which may run past the moves left, by its settings and value."""

    def absorb(self, changes: Changes) -> None:
        """A batch that found a room dark must not blank what another has seen there."""
        lit = {room: look for room, look in self.rooms.items() if look}
        super().absorb(changes)
        self.rooms.update(lit)

    def count(self, *key: object) -> int:
        """How often this has been asked before."""
        number = hash(key)
        before = self.counts.get(number, 0)
        self.counts[number] = before + 1
        return before

    def identify(self, step: Step) -> int:
        """Two payments are one reward if they are as large and have a number in common."""
        keys = [hash((number, step.gain)) for number in step.rewards]
        reward = next((self.same_rewards[key] for key in keys if key in self.same_rewards), keys[0])
        for key in keys:
            self.same_rewards.setdefault(key, reward)
        return reward

    def has_been_in(self, obj: int, room: int) -> bool:
        return hash(("carried to", obj, room)) in self.counts

    def rooms_with(self, word: str, objects: list[int]) -> list[int]:
        """The rooms where one of some objects has been seen, or else where a word names a thing."""
        seen = [room for room, row in self.sightings.items() if {*row.values()} & {*objects}]
        return seen or [room for room, row in self.scenery.items() if row.get(word)]

    def rewards_missing_from(self, route: Line) -> dict[Discovery, Line]:
        """The line to each reward that has been found and that a route lacks."""
        won = {number for step in route for number in step.rewards}
        same = {self.identify(step) for step in route if step.rewards}
        return {
            discovery: line
            for discovery, line in self.discoveries.items()
            if discovery[0] == "reward"
            and won.isdisjoint(line[-1].rewards)
            and discovery[1] not in same
        }

    def best_score(self) -> int:
        return max(self.routes, default=(0, 0))[0]

    def best_route(self) -> Line:
        return self.routes[max(self.routes)] if self.routes else ()
