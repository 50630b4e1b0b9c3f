"""One player's game over time: starting it, saving it, going back, and going on after a restart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lantern.engine.library import catalogue, find_story, find_story_by_name
from lantern.engine.story import Story
from lantern.engine.titles import title_of
from lantern.errors import LanternError
from lantern.protocol import Status
from lantern.server import wording
from lantern.server.hints import Hinter
from lantern.server.playthrough import Playthrough
from lantern.server.practice import PracticeCopy
from lantern.server.records import GameList, Hint, ListedGame, Position, SaveSummary
from lantern.server.saves import AUTOSAVE, Save, Saves, check_name, is_autosave, slug
from lantern.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Paused:
    """A game that has no process, and all that is needed to give it one again."""

    story: Story
    save: Save
    autosave: str | None
    simulated: int


class Session:
    """Not safe for two threads at once, except for `interrupt` and `close`."""

    def __init__(
        self, settings: Settings, folder: Path, autosaves: bool, paused: Paused | None = None
    ) -> None:
        self._settings, self._saves, self._autosaves = settings, Saves(folder), autosaves
        self._paused = paused
        self._game: Playthrough | None = None
        self._practice: PracticeCopy | None = None
        self._hinter: Hinter | None = None
        self._autosave: str | None = None
        """Each game keeps to its own autosave, so a fresh one overwrites no other."""
        self._written: object = None
        self._offered: list[SaveSummary] = []
        self._notices: list[str] = []
        self._closed = False

    @property
    def game(self) -> Playthrough:
        """The game, which is opened when it is first needed."""
        if self._game:
            return self._game
        if paused := self._paused:
            game = self._replace(self._replayed(paused.story, paused.save), paused.autosave)
            game.simulator.simulated = paused.simulated
            return game
        game = self._replace(Playthrough(self._story(), self._settings))
        self._offer(None)
        return game

    @property
    def current(self) -> Playthrough:
        """The game that the tools answer for: the practice copy, while one is open."""
        return self._practice or self.game

    def begin_practice(self) -> Status:
        self._require_search("begin_practice")
        self.game.engine.checked("")
        self.end_practice()
        self._practice = PracticeCopy(self.game)
        return self._practice.status(suggest=False)

    def end_practice(self) -> Status:
        if practice := self._practice:
            practice.share_line()
            self._practice = None
            practice.close()
        return self.game.status(suggest=False)

    def search(self, job: Callable[[Playthrough], T]) -> T:
        """Run a job on the real game's search. The practice copy goes where an experiment ends."""
        game = self.game
        if self._practice is None:
            return job(game)
        self._practice.share_line()
        game.simulator.line = None
        result = job(game)
        if game.simulator.line is not None:
            self._practice = self._practice.moved_to(game.simulator.line)
        return result

    @property
    def mark(self) -> object:
        """Equal for as long as the game stands where it does."""
        return self._game and (self._game, self._game.moves, self._game.notebook.notes)

    def start(self, name: str | None, seed: int | None) -> Playthrough:
        """Replace the game. If the new one cannot be opened, the old one goes on."""
        settings = self._settings
        story = find_story_by_name(name, settings) if name else self._story()
        chosen = settings if seed is None else settings.model_copy(update={"game_seed": seed})
        game = self._replace(Playthrough(story, chosen))
        self._offer(story.name)
        return game

    def list_games(self) -> GameList:
        saves, known = self._listing(), catalogue(self._settings)
        games = [
            ListedGame(
                name=name,
                title=title_of(name),
                here=known.get(name) == "here",
                can_fetch=known.get(name) == "fetch",
                saves=tuple(save for save in saves if save.game == name),
            )
            for name in dict.fromkeys([*known, *(save.game for save in saves)])
        ]
        return GameList(games=tuple(games))

    def save(self, name: str) -> SaveSummary:
        check_name(name)
        return self._saves.write(name, Save.of(self.game))

    def restore(self, name: str | None) -> Position:
        """Going on from an autosave takes back no move, so every look-ahead level allows it."""
        if not name or slug(name) == AUTOSAVE:
            name = self._latest(autosaves_only=bool(name) or self._settings.lookahead != "search")
        if not is_autosave(name):
            self._require_search("restore_game of a named save")
        elif not self._autosaves:
            raise LanternError("Only `lantern serve` goes on from an autosave: send a save's name.")
        save = self._saves.read(name, self._story().name)
        game = self._replayed(self._story_of(save), save)
        if game.latest.score != save.score:
            self._notices.append(f"The save states a score of {save.score}, but its moves do not.")
        self._go_back_to(game, slug(name) if is_autosave(name) else None)
        return _position(game)

    def undo(self, moves: int) -> Position:
        self._require_search("undo")
        save = Save.of(self.game)
        if self._offered and not save.commands:
            raise LanternError(
                "This game has just begun: restore_game goes on with the earlier one."
            )
        if not save.commands:
            raise LanternError("No move has been played yet: there is nothing to take back.")
        if moves > len(save.commands):
            cure = f"send moves from 1 to {len(save.commands)}"
            raise LanternError(f"There are not that many moves to take back: {cure}.")
        shorter = save.model_copy(update={"commands": save.commands[:-moves]})
        game = self._replayed(self.game.engine.story, shorter)
        self._go_back_to(game, self._autosave)
        return _position(game, undone=save.commands[-moves:])

    def hint(self, level: int, asked_at: float) -> Hint:
        self._require_search("hint")
        game = self.game
        self._hinter = self._hinter or Hinter(game, self._settings)
        return self._hinter.hint(level, asked_at)

    def autosave(self) -> None:
        """Write the game down if it has changed. A failure costs a notice, not the move."""
        game = self._game
        if not (self._autosaves and game) or self.mark == self._written:
            return
        if game.moves or game.notebook.notes or self._autosave:
            self._autosave = self._autosave or self._saves.new_autosave(game.engine.story.name)
            try:
                self._saves.write(self._autosave, Save.of(game))
            except LanternError as error:
                self._notices.append(str(error))
        self._written = self.mark

    def take_notices(self) -> list[str]:
        """What the player should be told. The offer to go on stands until the first move."""
        notices, self._notices = self._notices, []
        if self._offered:
            notices.append(wording.offer(self._offered))
        if self._game and self._game.moves:
            self._offered = []
        return notices

    def interrupt(self) -> None:
        if game := self._game:
            game.engine.interrupt()

    def pause(self) -> Paused | None:
        """Close the session, and return what a later one needs to go on from here."""
        game = self._game
        self.close()
        if game is None:
            return self._paused
        return Paused(game.engine.story, Save.of(game), self._autosave, game.simulator.simulated)

    def close(self) -> None:
        self._closed = True
        self._close_game()

    def _close_game(self) -> None:
        hinter, self._hinter = self._hinter, None
        if hinter:
            hinter.close()
        practice, self._practice = self._practice, None
        if practice:
            practice.close()
        if self._game:
            self._game.close()

    def _replace(self, game: Playthrough, autosave: str | None = None) -> Playthrough:
        self._close_game()
        self._game, self._autosave, self._paused, self._offered = game, autosave, None, []
        if self._closed:  # while this one was opening
            game.close()
        return game

    def _go_back_to(self, game: Playthrough, autosave: str | None) -> None:
        """Moves that were played and taken back count as simulated."""
        if (old := self._game) and old.engine.story == game.engine.story:
            game.simulator.simulated = old.simulator.simulated + max(0, old.moves - game.moves)
        self._replace(game, autosave)

    def _replayed(self, story: Story, save: Save) -> Playthrough:
        game = Playthrough(story, self._settings.model_copy(update={"game_seed": save.game_seed}))
        try:
            for command in save.commands:
                game.play(command)
            for note in save.notes:
                game.notebook.add(note)
        except LanternError as error:
            game.close()
            raise LanternError(
                f"That save cannot be played past move {game.moves} ({error}): send another."
            ) from None
        return game

    def _story(self) -> Story:
        if self._game:
            return self._game.engine.story
        if self._paused:
            return self._paused.story
        return find_story(self._settings.game, self._settings)

    def _story_of(self, save: Save) -> Story:
        story = self._story()
        if story.md5 != save.story_md5 and story.name != save.game:
            story = (
                find_story(self._settings.game, self._settings) if self._settings.game else story
            )
            if story.name != save.game:
                story = find_story_by_name(save.game, self._settings)
        if story.md5 != save.story_md5:
            raise LanternError(
                f"That save is from another release of {save.game!r}: "
                f"put back the story file whose MD5 is {save.story_md5[:32]}, or send another save."
            )
        return story

    def _listing(self) -> list[SaveSummary]:
        return [s for s in self._saves.listing() if self._autosaves or not is_autosave(s.name)]

    def _latest(self, autosaves_only: bool) -> str:
        """The game on offer, or else the newest save other than this game's own autosave."""
        others = (
            save
            for save in self._listing()
            if (is_autosave(save.name) or not autosaves_only)
            and (save.name != self._autosave or autosaves_only)
            and (not self._game or save.game == self._game.engine.story.name)
        )
        if latest := next(iter(self._offered or others), None):
            return latest.name
        if not self._autosaves:
            self._require_search("restore_game")
        raise LanternError("There is no game to go on with: send a name that list_games shows.")

    def _offer(self, story: str | None) -> None:
        """The newest autosave, and that story's longest in case the newest was a false start."""
        saves = self._listing() if self._autosaves else []
        if kept := [
            save for save in saves if is_autosave(save.name) and story in (None, save.game)
        ]:
            longest = max((s for s in kept if s.game == kept[0].game), key=lambda s: s.moves)
            self._offered = list(dict.fromkeys([kept[0], longest]))

    def _require_search(self, tool: str) -> None:
        if self._settings.lookahead != "search":
            raise LanternError(
                f"{tool} is not allowed at look-ahead {self._settings.lookahead}: "
                "play on with play_action, or start the server with LOOKAHEAD=search."
            )


def _position(game: Playthrough, undone: Sequence[str] = ()) -> Position:
    return Position(
        game=game.engine.story.name,
        moves=game.moves,
        score=game.latest.score,
        location=game.latest.location,
        latest=game.latest,
        undone=tuple(undone),
    )
