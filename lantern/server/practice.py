"""The practice copy: a second playthrough from the real position, where moves are free."""

from copy import deepcopy

from lantern.common.game_commands import is_fair
from lantern.protocol import Move, Status
from lantern.server.playthrough import Playthrough


class PracticeCopy(Playthrough):
    """The copy shares the real game's notes, and its moves count as simulated commands."""

    is_practice = True

    def __init__(self, real: Playthrough) -> None:
        super().__init__(real.engine.story, real.settings, old_turns=real.engine.old_turns)
        for command in real.commands:
            self.engine.play(command)
        self._real, self.notebook = real, real.notebook
        self.played, self.chosen_by = list(real.played), list(real.chosen_by)
        self.atlas = self.simulator.atlas = deepcopy(real.atlas)
        self._shared: tuple[str, ...] = ()

    @property
    def line(self) -> tuple[str, ...]:
        """The commands from the real position to this one."""
        return self.commands[self._real.moves :]

    def play(self, action: str) -> Move:
        """A move that would end the game is answered, and then taken back."""
        if pointer := self._pointer_to_tool(action):
            return pointer
        self._real.simulator.simulated += 1
        ending = self._move(action, self.engine.turn, self.engine.peek(action), self.moves)
        if not ending.game_over:
            return super().play(action)
        if ending.won or ending.score_change > 0:
            self._share((*self.line, ending.action))
        here = self.latest.model_dump(include={"score", "loc_id", "location"})
        undone = {"moved": False, "new_room": False, "game_over": False, "score_change": 0}
        move = ending.model_copy(update={**here, **undone, "failed": True, "taken_back": True})
        self.atlas.record(move)
        return move

    def status(self, suggest: bool = True) -> Status:
        status = super().status(suggest)
        simulated = status.simulated_commands + self._real.simulator.simulated
        return status.model_copy(update={"simulated_commands": simulated})

    def share_line(self) -> None:
        """Give the moves played in the copy to the real game's search, which can build on them."""
        self._share(self.line)

    def follow(self, line: tuple[str, ...]) -> None:
        """Go to the end of an experiment's line. The map keeps the rooms that it has."""
        self.rewind((*self._real.commands, *line))
        for command in line[len(self.line) :]:
            super().play(command)
        self._shared = self.line

    def close(self) -> None:
        self._real.simulator.simulated += self.simulator.simulated
        self.simulator.simulated = 0
        super().close()

    def _share(self, line: tuple[str, ...]) -> None:
        fair = tuple(
            command for command in line if is_fair(command, awaiting_key=True, in_menu=True)
        )
        if fair and line != self._shared:
            self._real.simulator.take_line(fair)
        self._shared = line
