"""What a practised player tries in any game. To add a skill, write a file and list it here."""

from lantern.search.skills.base import Skill
from lantern.search.skills.code import Code
from lantern.search.skills.darkness import Darkness
from lantern.search.skills.exits import Exits
from lantern.search.skills.ideas import Ideas
from lantern.search.skills.people import People
from lantern.search.skills.posture import Posture
from lantern.search.skills.refusals import Refusals
from lantern.search.skills.text import Text
from lantern.search.skills.things import Things
from lantern.search.skills.time import Time
from lantern.search.skills.tools import ToolUse

SKILLS: tuple[type[Skill], ...] = (
    Ideas, Code, Exits, Darkness, Posture, Things, ToolUse, People, Text, Refusals, Time,
)  # fmt: skip
"""In the order in which they have their turn at each visit."""
