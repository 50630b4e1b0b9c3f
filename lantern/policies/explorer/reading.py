"""The explorer's options when it has only the text to go on."""

from lantern.agent.policy import Context
from lantern.commands import directions_in
from lantern.policies.explorer.agenda import Agenda, Option
from lantern.protocol import Move, Status


class Reading:
    """Guesses from the words of a room what is worth a move."""

    def __init__(self, context: Context, agenda: Agenda) -> None:
        self._agenda = agenda

    async def options(self, status: Status) -> list[Option]:
        named = directions_in(status.description)
        options = [Option(11, "take all", "there may be things to take")]
        options += [
            Option(10 if way in named else 2, way, "an untried exit")
            for way in status.untried_directions
            if self._agenda.leads_to(status.loc_id, way) is None
        ]
        options += [Option(3, f"open {noun}", "it may open") for noun in status.visible_objects]
        return [option for option in options if option.command not in status.outcomes_here]

    def observe(self, origin: int | None, move: Move) -> None:
        return
