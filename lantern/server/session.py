"""One player's game over time: starting it, saving it, going back, and going on after a restart."""

import threading
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from lantern.engine.library import catalogue, find_story, find_story_by_name, title_of
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.protocol import Move, Status
from lantern.server import wording
from lantern.server.hints import Hinter
from lantern.server.playthrough import Playthrough, PracticeCopy
from lantern.server.records import (
    Conditions,
    GameList,
    Hint,
    ListedGame,
    Refusal,
    Resumed,
    SaveSummary,
)
from lantern.server.saves import AUTOSAVE, Save, SaveFile, Saves, is_autosave
from lantern.settings import Settings

T = TypeVar("T")

_UNRECORDED = Conditions(players=("unknown",), lookahead="search")


class Session:
    """Only one thread may use it at a time, though any thread may call `close`.

    `player` is who the moves are credited to. With `autosaves`, each game is written to a new file
    of its own. A game that was restored from an autosave never writes to that one.
    """

    def __init__(
        self, settings: Settings, folder: Path, autosaves: bool, player: str = "client"
    ) -> None:
        self.settings, self.saves = settings, Saves(folder)
        """A change of settings applies to the next game that is started or restored."""
        self.uploads: list[Story] = []
        """Stories that are not in the library, and that a save may be from."""
        self._autosaves, self._player = autosaves, player
        self._game: Playthrough | None = None
        self._practice: PracticeCopy | None = None
        self._hinter: Hinter | None = None
        self._autosave: SaveFile | None = None
        self._saved_state: object = None
        self._writing = threading.Lock()
        self._notices: list[str] = []
        self._offer: list[SaveSummary] = []
        self._closed = False

    @property
    def game(self) -> Playthrough:
        """The real game, which is opened when it is first needed."""
        if self._game is None:
            self.open(self._story())
            self._offer_earlier_game(None)
        assert self._game
        return self._game

    @property
    def current(self) -> Playthrough:
        """The game that the tools answer for: the practice copy, while one is open."""
        return self._practice or self.game

    @property
    def position(self) -> object:
        """A value that changes when the game or its practice copy moves."""
        return [(game, game.commands) for game in (self._game, self._practice) if game]

    @property
    def is_running(self) -> bool:
        return bool(self._hinter or (self._game and self._game.engine.pid))

    def start(self, name: str | None, seed: int | None) -> Move:
        """Start the story of this name, or this story again, and return its opening."""
        story = find_story_by_name(name, self.settings) if name else self._story()
        self.open(story, seed)
        self._offer_earlier_game(story.name)
        return self.game.latest

    def open(self, story: Story, seed: int | None = None) -> None:
        """Replace the game with a new one. If that cannot be opened, the old one goes on."""
        self._replace(self._new_game(story, seed or self.settings.game_seed))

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
            cure = " restore_game continues the earlier game." if self._offer else ""
            raise Refusal(
                "nothing_to_undo", f"No move has been played, so none can be undone.{cure}"
            )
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
        saves, known = [file.summary for file in self._listing()], catalogue(self.settings)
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
        self._notices += self.saves.unreadable()[:5]
        return GameList(games=tuple(games))

    def save(self, name: str, replace: bool = True) -> SaveSummary:
        return self.saves.write(name, Save.of(self._real_game("save_game")), replace)

    def restore(
        self,
        name: str | None,
        story: str | None = None,
        on_move: Callable[[Playthrough], None] = lambda _: None,
    ) -> Resumed:
        """Replace the game with a save's. If that cannot be played, the old one goes on.

        The notes and the map are kept, if the save is from the same story. `on_move` is called
        at the opening, and after each of the save's moves.
        """
        save, old = self._find_save(name, story).save, self._game
        if old and save.leads_to(Save.of(old)):
            self._require_search("restore_game of an earlier position", self.settings)
        old_turns = len(save.commands) + 1 if save.old_turns is None else save.old_turns
        game = self._new_game(self._story_of(save), save.game_seed, old_turns)
        try:
            on_move(game)
            for command, who in zip_longest(save.commands, save.chosen_by[: len(save.commands)]):
                game.play(command)
                game.chosen_by[-1:] = [who or "unknown"] if game.moves else []
                on_move(game)
        except LanternError as error:
            game.close()
            raise LanternError(
                f"That save cannot be played past move {game.moves} ({error}): choose another."
            ) from None
        game.conditions = (save.conditions or _UNRECORDED).joined(game.conditions)
        game.simulator.simulated, game.goal = save.simulated_commands, save.goal
        if save.map:
            game.atlas.remember(save.map)
        if old and old.engine.story.md5 == save.story_md5:
            spent = old.simulator.simulated + max(0, old.moves - game.moves)
            game.simulator.simulated = max(spent, save.simulated_commands)
            game.notebook = deepcopy(old.notebook)
            game.atlas.remember(old.atlas.as_map())
        game.notebook.merge(save.notes)
        self._replace(game)
        self._notices += wording.on_restoring(
            save.score, save.conditions, game.latest, self.settings
        )
        return _resumed(game)

    def autosave(self) -> None:
        """Save the game if it has changed. After a failure, the next call tries again."""
        with self._writing:
            if not (self._autosaves and self._game):
                return
            if (state := _state_of(self._game)) == self._saved_state:
                return
            try:
                self._autosave, notices = self.saves.autosave(Save.of(self._game), self._autosave)
                self._saved_state = state
            except LanternError as error:
                notices = [str(error)]
            self._notices += [notice for notice in notices if notice not in self._notices]

    def take_notices(self) -> list[str]:
        """Return and clear the news for the player, such as that an autosave failed."""
        notices, self._notices = self._notices, []
        return notices

    def take_offer(self) -> list[str]:
        """The offer to continue an earlier game, which is repeated until the first move."""
        offer = self._offer
        if self._game and self._game.moves:
            self._offer = []
        return [wording.offer(offer)] if offer else []

    # Processes

    def pause(self) -> None:
        """End the game's processes. The next call starts new ones at the same position."""
        self._close_hinter()
        for game in filter(None, (self._practice, self._game)):
            game.engine.pause()

    def close(self) -> None:
        """Save the game, and end its processes."""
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

    def _new_game(self, story: Story, seed: int | None, old_turns: int = 0) -> Playthrough:
        settings = self.settings.model_copy(update={"game_seed": seed})
        return Playthrough(story, settings, self._player, old_turns)

    def _replace(self, game: Playthrough) -> None:
        self._close_game()
        with self._writing:
            self._game, self._saved_state = game, _state_of(game)
            self._autosave, self._offer = None, []
        if self._closed:  # the session was closed while this game was opening
            game.close()

    def _real_game(self, tool: str) -> Playthrough:
        if self._practice:
            raise LanternError(f"{tool} is for the real game: call end_practice first.")
        return self.game

    def _story(self) -> Story:
        return (
            self._game.engine.story if self._game else find_story(self.settings.game, self.settings)
        )

    def _story_of(self, save: Save) -> Story:
        settings = self.settings
        finders: list[Callable[[], list[Story]]] = [
            lambda: self.uploads,
            lambda: [self._story()],
            lambda: [find_story(settings.game, settings)],
            lambda: [find_story_by_name(save.game, settings)],
        ]
        for find in finders:
            with suppress(LanternError):
                if stories := [story for story in find() if story.md5 == save.story_md5]:
                    return stories[0]
        raise Refusal(
            "no_story",
            f"That save is from another release of {save.game!r}, or the story is not here: put "
            f"back the story file whose MD5 is {save.story_md5[:32]}, or choose another save.",
        )

    def _listing(self, story: str | None = None) -> list[SaveFile]:
        return [f for f in self.saves.listing(story) if self._autosaves or not is_autosave(f.name)]

    def _find_save(self, name: str | None, story: str | None) -> SaveFile:
        """The save that `restore_game` means. If several stories have one, this story's wins."""
        if name and not is_autosave(name):
            self._require_search("restore_game of a named save", self.settings)
        elif name and not self._autosaves:
            raise LanternError("Only `lantern serve` continues an autosave: send a save's name.")
        if story and not self.saves.listing(story):
            story = find_story_by_name(story, self.settings).name
        if not name or name.strip().lower() == AUTOSAVE:
            return self._latest(story, autosaves_only=bool(name))
        files = [file for file in self.saves.find(name) if story in (None, file.save.game)]
        if not files:
            known = ", ".join(f"{f.name!r} ({f.save.game})" for f in self._listing(story)[:5])
            cure = f"send one such as {known}" if known else "save_game makes one"
            raise Refusal("no_save", f"There is no save called {name[:60]!r}: {cure}.")
        stories = sorted({file.save.game for file in files})
        wanted = stories[0] if len(stories) == 1 else self._story().name
        if wanted not in stories:
            raise LanternError(f"{' and '.join(stories)} each have that save: send one as game.")
        return next(file for file in files if file.save.game == wanted)

    def _latest(self, story: str | None, autosaves_only: bool) -> SaveFile:
        """The newest save other than this game's autosave, of this story if it has begun."""
        autosaves_only |= self.settings.lookahead != "search"
        files = [f for f in self._listing(story) if is_autosave(f.name) or not autosaves_only]
        others = [file for file in files if file != self._autosave]
        playing = self._game.engine.story.name if self._game and self._game.moves else None
        if found := [file for file in others if file.save.game == playing] or others:
            return found[0]
        if not self._autosaves:
            self._require_search("restore_game", self.settings)
        raise Refusal("no_save", "There is no game to continue: send a name that list_games shows.")

    def _offer_earlier_game(self, story: str | None) -> None:
        """Offer the newest autosave, and the longest too, in case the newest was a false start."""
        if not self._autosaves:
            return
        self._notices += self.saves.unreadable()[:5]
        if kept := [file.summary for file in self._listing(story) if is_autosave(file.name)]:
            same_story = (save for save in kept if save.game == kept[0].game)
            self._offer = list(dict.fromkeys([kept[0], max(same_story, key=lambda s: s.moves)]))

    def _require_search(self, tool: str, settings: Settings | None = None) -> None:
        if (level := (settings or self.game.settings).lookahead) != "search":
            raise Refusal(
                "lookahead",
                f"{tool} is not allowed at look-ahead {level}: "
                "play on with play_action, or start the server with LOOKAHEAD=search.",
            )


def _state_of(game: Playthrough) -> object:
    """The parts of a game whose change calls for a new autosave."""
    return game.commands, game.notebook.notes, tuple(game.chosen_by), game.goal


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
