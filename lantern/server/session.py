"""One player's game over time: starting it, saving it, going back, and going on after a restart."""

import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from lantern.engine.library import catalogue, find_story, find_story_by_name
from lantern.engine.story import Story
from lantern.engine.titles import title_of
from lantern.errors import LanternError
from lantern.protocol import Move, Status
from lantern.server import wording
from lantern.server.hints import Hinter
from lantern.server.playthrough import Playthrough
from lantern.server.practice import PracticeCopy
from lantern.server.records import Conditions, GameList, Hint, ListedGame, Resumed, SaveSummary
from lantern.server.saves import AUTOSAVE, Save, SaveFile, Saves, is_autosave
from lantern.settings import Settings

T = TypeVar("T")

_UNRECORDED = Conditions(players=("unknown",), lookahead="search")


class Session:
    """Not safe for two threads at once, except for `close`.

    It plays `story`, or else the one in the settings. `player` is who its moves are put down to.
    """

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        autosaves: bool,
        story: Story | None = None,
        player: str = "client",
    ) -> None:
        self._settings, self._saves, self._autosaves = settings, Saves(folder), autosaves
        self._first_story, self._player = story, player
        self._game: Playthrough | None = None
        self._practice: PracticeCopy | None = None
        self._hinter: Hinter | None = None
        self._autosave: SaveFile | None = None
        """Each game keeps to its own autosave, so a fresh one overwrites no other."""
        self._on_disk: Save | None = None
        self._writing = threading.Lock()
        self._offered: list[SaveFile] = []
        self._is_offering = False
        self._notices: list[str] = []
        self._closed = False

    @property
    def game(self) -> Playthrough:
        """The real game, which is opened when it is first needed."""
        if self._game is None:
            self._replace(Playthrough(self._story(), self._settings, self._player))
            self._offer(None)
        assert self._game
        return self._game

    @property
    def current(self) -> Playthrough:
        """The game that the tools answer for: the practice copy, while one is open."""
        return self._practice or self.game

    @property
    def position(self) -> object:
        """Equal for as long as the game, and any practice copy, stand where they do."""
        return [(game, game.commands) for game in (self._game, self._practice) if game]

    @property
    def is_running(self) -> bool:
        return bool(self._hinter or (self._game and self._game.engine.pid))

    def start(self, name: str | None, seed: int | None) -> Move:
        """Replace the game. If the new one cannot be opened, the old one goes on."""
        settings = self._settings
        story = find_story_by_name(name, settings) if name else self._story()
        chosen = settings if seed is None else settings.model_copy(update={"game_seed": seed})
        self._replace(Playthrough(story, chosen, self._player))
        self._offer(story.name)
        return self.game.latest

    # The practice copy

    def begin_practice(self) -> Status:
        self._require_search("begin_practice")
        self.game.require_playable()
        self.end_practice()
        self._practice = PracticeCopy(self.game)
        return self._practice.status(suggest=False)

    def end_practice(self) -> Status:
        if self._practice:
            self._practice.share_line()
        self.drop_practice()
        return self.game.status(suggest=False)

    def drop_practice(self) -> None:
        practice, self._practice = self._practice, None
        if practice:
            practice.close()

    def search(self, job: Callable[[Playthrough], T]) -> T:
        """Run a job on the real game's search. The practice copy goes where an experiment ends."""
        game, practice = self.game, self._practice
        game.require_playable()
        if practice is None:
            return job(game)
        practice.share_line()
        game.simulator.line = None
        result = job(game)
        if game.simulator.line is not None:
            practice.follow(game.simulator.line)
        return result

    # Going back

    def undo(self, moves: int) -> Resumed:
        self._require_search("undo")
        game = self._real_game("undo")
        if not game.moves:
            cure = " restore_game goes on with the earlier game." * bool(self._offered)
            raise LanternError(f"No move has been played: there is nothing to take back.{cure}")
        if moves > game.moves:
            cure = f"choose from 1 to {game.moves}"
            raise LanternError(f"There are not that many moves to take back: {cure}.")
        undone = game.commands[-moves:]
        game.rewind(game.commands[:-moves])
        game.simulator.simulated += moves  # to play a move and take it back is to look ahead
        return _resumed(game, undone)

    def hint(self, level: int, asked_at: float) -> Hint:
        self._require_search("hint")
        game = self._real_game("hint")
        self._hinter = self._hinter or Hinter(game)
        return self._hinter.hint(level, asked_at)

    # Saves

    def list_games(self) -> GameList:
        saves, known = [file.summary for file in self._listing()], catalogue(self._settings)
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
        self._notices += self._saves.unreadable()[:5]
        return GameList(games=tuple(games))

    def save(self, name: str) -> SaveSummary:
        saved = self._saves.write(name, Save.of(self._real_game("save_game")))
        self._offered = []
        return saved

    def restore(self, name: str | None, story: str | None = None) -> Resumed:
        """Going on from an autosave takes back no move, so every look-ahead level allows it."""
        if name and not is_autosave(name):
            self._require_search("restore_game of a named save")
        elif name and not self._autosaves:
            raise LanternError("Only `lantern serve` goes on from an autosave: send a save's name.")
        if story and not self._saves.listing(story):
            story = find_story_by_name(story, self._settings).name
        if not name or name.strip().lower() == AUTOSAVE:
            return self.load(self._latest(story, bool(name)))
        return self.load(self._named(name, story))

    def load(self, file: SaveFile, on_move: Callable[[Playthrough], None] | None = None) -> Resumed:
        """Replace the game by a save's. If that cannot be played, the old one goes on."""
        save, old = file.save, self._game
        settings = self._settings.model_copy(update={"game_seed": save.game_seed})
        game = Playthrough(self._story_of(save), settings, self._player)
        try:
            for note in save.notes:
                game.notebook.add(note)
            for command, who in zip_longest(save.commands, save.chosen_by[: len(save.commands)]):
                game.play(command)
                game.chosen_by[-1:] = [who or "unknown"] if game.moves else []
                if on_move:
                    on_move(game)
        except LanternError as error:
            game.close()
            raise LanternError(
                f"That save cannot be played past move {game.moves} ({error}): choose another."
            ) from None
        game.conditions = (save.conditions or _UNRECORDED).joined(game.conditions)
        game.simulator.simulated = save.simulated_commands
        if old and old.engine.story == game.engine.story:
            spent = old.simulator.simulated + max(0, old.moves - game.moves)
            game.simulator.simulated = max(spent, save.simulated_commands)
        self._replace(game, file if is_autosave(file.name) else None)
        self._notices += wording.on_restoring(save.score, save.conditions, game.latest, settings)
        self._notices += wording.notes_left(old.notebook.notes if old else (), save.notes)
        return _resumed(game)

    def autosave(self) -> None:
        """Write the game down if it has changed. After a failure the next call tries again."""
        with self._writing:
            if not (self._autosaves and self._game and self._on_disk):
                return
            save = Save.of(self._game)
            is_blank = not (save.commands or save.notes or self._autosave)
            if is_blank or save.is_same_game(self._on_disk):
                return
            try:
                self._autosave, notices = self._saves.autosave(save, self._autosave)
                self._on_disk = save
            except LanternError as error:
                notices = [str(error)]
            self._notices += [notice for notice in notices if notice not in self._notices]

    def take_notices(self) -> list[str]:
        """What the player should be told, besides the answers to their calls."""
        notices, self._notices = self._notices, []
        return notices

    def take_offer(self) -> list[str]:
        """The offer to go on with an earlier game, which is repeated until the first move."""
        offer = [file.summary for file in self._offered if self._is_offering]
        self._is_offering &= not (self._game and self._game.moves)
        return [wording.offer(offer)] if offer else []

    # Processes

    def pause(self) -> None:
        """End the game's processes. The next call starts new ones at the same position."""
        self._close_hinter()
        for game in filter(None, (self._practice, self._game)):
            game.engine.pause()

    def close(self) -> None:
        self._closed = True
        self._close_game()

    def _close_game(self) -> None:
        self.autosave()
        self._close_hinter()
        self.drop_practice()
        if self._game:
            self._game.close()

    def _close_hinter(self) -> None:
        hinter, self._hinter = self._hinter, None
        if hinter:
            hinter.close()

    def _replace(self, game: Playthrough, autosave: SaveFile | None = None) -> None:
        self._close_game()
        with self._writing:
            self._game, self._on_disk = game, Save.of(game)
            self._autosave, self._offered = autosave, []
        if self._closed:  # while this one was opening
            game.close()

    def _real_game(self, tool: str) -> Playthrough:
        if self._practice:
            raise LanternError(f"{tool} is for the real game: call end_practice first.")
        return self.game

    def _story(self) -> Story:
        if self._game:
            return self._game.engine.story
        return self._first_story or find_story(self._settings.game, self._settings)

    def _story_of(self, save: Save) -> Story:
        settings = self._settings
        finders: list[Callable[[], Story]] = [
            self._story,
            lambda: find_story(settings.game, settings),
            lambda: find_story_by_name(save.game, settings),
        ]
        for find in finders:
            with suppress(LanternError):
                if (story := find()).md5 == save.story_md5:
                    return story
        raise LanternError(
            f"That save is from another release of {save.game!r}, or the story is not here: put "
            f"back the story file whose MD5 is {save.story_md5[:32]}, or choose another save."
        )

    def _listing(self, story: str | None = None) -> list[SaveFile]:
        return [f for f in self._saves.listing(story) if self._autosaves or not is_autosave(f.name)]

    def _named(self, name: str, story: str | None) -> SaveFile:
        """The save of that name: the given story's; else this story's, or the only one."""
        files = [file for file in self._saves.find(name) if story in (None, file.save.game)]
        if not files:
            known = ", ".join(f"{f.name!r} ({f.save.game})" for f in self._listing(story)[:5])
            cure = f"send one such as {known}" if known else "save_game makes one"
            raise LanternError(f"There is no save called {name[:60]!r}: {cure}.")
        stories = sorted({file.save.game for file in files})
        wanted = stories[0] if len(stories) == 1 else self._story().name
        if wanted not in stories:
            raise LanternError(f"{' and '.join(stories)} each have that save: send one as game.")
        return next(file for file in files if file.save.game == wanted)

    def _latest(self, story: str | None, autosaves_only: bool) -> SaveFile:
        """The game on offer; else the newest save, of this story if a game of it is under way."""
        autosaves_only |= self._settings.lookahead != "search"
        files = [f for f in self._listing(story) if is_autosave(f.name) or not autosaves_only]
        offered = [file for file in files if self._offered and file.path == self._offered[0].path]
        others = [file for file in files if file != self._autosave]
        under_way = self._game.engine.story.name if self._game and self._game.moves else None
        same_story = [file for file in others if file.save.game == under_way]
        own = [file for file in files if autosaves_only and file == self._autosave]
        if latest := next(iter(offered or own or same_story or others), None):
            return latest
        if not self._autosaves:
            self._require_search("restore_game")
        raise LanternError("There is no game to go on with: send a name that list_games shows.")

    def _offer(self, story: str | None) -> None:
        """The newest autosave, and that story's longest in case the newest was a false start."""
        if not self._autosaves or self._first_story:
            return
        self._notices += self._saves.unreadable()[:5]
        if kept := [file for file in self._listing(story) if is_autosave(file.name)]:
            same_story = (file for file in kept if file.save.game == kept[0].save.game)
            longest = max(same_story, key=lambda file: len(file.save.commands))
            self._offered, self._is_offering = list(dict.fromkeys([kept[0], longest])), True

    def _require_search(self, tool: str) -> None:
        if self._settings.lookahead != "search":
            raise LanternError(
                f"{tool} is not allowed at look-ahead {self._settings.lookahead}: "
                "play on with play_action, or start the server with LOOKAHEAD=search."
            )


def _resumed(game: Playthrough, undone: tuple[str, ...] = ()) -> Resumed:
    return Resumed(
        game=game.engine.story.name,
        moves=game.moves,
        score=game.latest.score,
        location=game.latest.location,
        latest=game.latest,
        undone=undone,
        conditions=game.conditions,
    )
