"""One visitor's saves, in the server's format. Saving and listing need no game process."""

from datetime import datetime, timezone
from pathlib import Path

from lantern.agent.trace import Trace
from lantern.errors import LanternError
from lantern.protocol import Lookahead
from lantern.server.records import SaveSummary
from lantern.server.saves import MAX_NAME_CHARACTERS, Save, Saves, check_name, is_autosave


class SavedGames:
    def __init__(self, folder: Path) -> None:
        self._saves = Saves(folder)
        self.autosave: str | None = None
        """Each game keeps to its own autosave, so a new one overwrites no other."""

    def listing(self) -> list[SaveSummary]:
        return self._saves.listing()

    def read(self, game: str, name: str, lookahead: Lookahead) -> Save:
        if not may_restore(name, lookahead):
            raise LanternError(f"Look-ahead {lookahead} turns off named saves. Choose search.")
        try:
            return self._saves.read(name, game)
        except LanternError:
            raise LanternError("That save is gone or damaged. Press Restore for others.") from None

    def save(self, name: str, trace: Trace) -> SaveSummary:
        try:
            check_name(name)
        except LanternError:
            raise LanternError(
                f"Give the save a name of 1 to {MAX_NAME_CHARACTERS} letters or digits, "
                "other than “autosave”."
            ) from None
        return self._write(name, trace)

    def keep(self, trace: Trace) -> None:
        """Bring the autosave up to date, once there is a move to keep."""
        if trace.moves or self.autosave:
            self.autosave = self.autosave or self._saves.new_autosave(trace.header.game)
            self._write(self.autosave, trace)

    def _write(self, name: str, trace: Trace) -> SaveSummary:
        header, last = trace.header, [trace.header.opening, *trace.moves][-1]
        save = Save(
            saved_at=datetime.now(timezone.utc),
            game=header.game,
            story_md5=header.story_md5,
            game_seed=header.game_seed,
            score=last.score,
            location=last.location,
            notes=trace.steps[-1].notes if trace.steps else (),
            commands=tuple(move.action for move in trace.moves),
        )
        try:
            return self._saves.write(name, save)
        except LanternError as error:
            if "SAVES_DIR" in str(error):  # it names a folder of the host's
                raise LanternError(
                    "The game goes on, but is not saved: the app cannot write to its SAVES_DIR."
                ) from None
            raise LanternError(str(error).replace("send the", "give the")) from None


def may_restore(name: str, lookahead: Lookahead) -> bool:
    """An autosave is the last position of its game, so going on from it takes back no move."""
    return lookahead == "search" or is_autosave(name)
