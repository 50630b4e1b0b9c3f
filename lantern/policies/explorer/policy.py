"""Each turn, the most valuable thing left to do, here or a walk away."""

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.policies.explorer.agenda import Agenda
from lantern.policies.explorer.peeking import Peeking
from lantern.policies.explorer.reading import Reading
from lantern.protocol import Status


class Explorer(Policy):
    """Deterministic, and ready to take over at any move."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._here = context.atlas.here
        self._agenda = Agenda()
        self._peeking = Peeking(context, self._agenda)
        self._reading = Reading(context, self._agenda)

    async def decide(self, turn: Turn) -> Decision:
        status = turn.status
        if status.awaiting_key:
            return play("", "The game is waiting for a key.", "explorer")
        blind = status.lookahead == "none"
        source = self._reading if blind else self._peeking
        self._agenda.set_options(status.loc_id, await source.options(status))
        while found := self._agenda.best(status.loc_id, turn.moves_left):
            option, room, path = found
            command = path[0] if path else option.command
            if blind or await self._is_safe(command):
                thought = f'Trying "{command}": {option.reason}.'
                if path and room is not None:
                    name = (
                        self._context.atlas.places[room].name
                        if room in self._context.atlas.places
                        else "a new room"
                    )
                    thought = f'Heading for {name}, to try "{option.command}".'
                return play(command, thought, "explorer")
            self._agenda.drop(status.loc_id, command)
        return play("wait", "Nothing is left to try.", "explorer")

    def observe(self, step: Step, status: Status) -> None:
        if move := step.move:
            for part in (self._agenda,):
                part.record(self._here, move)
            self._peeking.observe(self._here, move)
            self._reading.observe(self._here, move)
            self._here = move.loc_id

    async def _is_safe(self, command: str) -> bool:
        move = await self._context.tools.peek_action(command)
        return not move.died and move.score_change >= 0
