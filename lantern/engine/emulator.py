"""Jericho's Frotz, driven below `FrotzEnv.step`, which cuts text and lets status lines in.

The game runs exactly as in a plain `FrotzEnv`. Anything here can kill or hang the process, so
only the worker and its forks use it.
"""

import ctypes
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from functools import partial
from pathlib import Path
from typing import Any, AnyStr, NamedTuple

from jericho import FrotzEnv

from lantern.engine.characters import PRINT_OPCODES, UnicodeText
from lantern.engine.story import Story
from lantern.engine.upper_window import (
    ERASE,
    ERASE_LINE,
    MOVE_CURSOR,
    PRINT_TABLE,
    SELECT,
    SPLIT,
    UpperWindow,
    WindowOp,
)
from lantern.engine.zmachine import ZMachine

_READ_KEY = 246
_READS = (228, _READ_KEY)
_MOST_COUNTED = 500_000
_QUIT, _PRINT_NUMBER = 0x0A, 0x26
_LINE_ENDS = (0x03, 0x0B)  # print_ret and new_line
_PAUSED = 2  # in Frotz's flag for a halt, which Frotz itself sets to 1
_SCREEN_BYTES = 8192
_LONGEST_REPLY = 64_000
_CUT_SHORT = b"... [Some of this reply is missing: it was too long for the emulator.]\n"
_Opcode = ctypes.CFUNCTYPE(None)
_Hook = tuple["ctypes.Array[ctypes.c_size_t]", int, int, int]


class Snapshot(NamedTuple):
    """A position. Good for searching; a route is still verified in a fresh fork."""

    ram: bytes
    stack: bytes
    registers: tuple[int, int, int, int, int]
    dice: tuple[int, int, int]


class _Env(FrotzEnv):  # type: ignore[misc]
    """A `FrotzEnv` that can be given its hooks before the story first runs."""

    def __init__(self, path: str, seed: int, prepare: Callable[[Any], None]) -> None:
        self._prepare = prepare
        super().__init__(path, seed)

    def load(self, story_file: str, seed: int | None = None) -> None:
        self._prepare(self.frotz_lib)
        super().load(story_file, seed)


class Emulator:
    """One running story."""

    def __init__(
        self, story: Story, seed: int | None, before_running: Callable[[Path], object] | None = None
    ) -> None:
        """`before_running` is given the story's file, once Frotz is loaded."""

        def prepare(lib: Any) -> None:
            self._attach(lib)
            if before_running:
                before_running(path)

        self.status_rows = self._least_status_rows = int(story.data[0] > 3)
        """The height of the status line. What is drawn below it is part of a reply."""
        self.is_opening = True
        """Until the title pages are past, whatever stays in the upper window is status line."""
        path = Path(tempfile.mkdtemp(), "story.z5")  # Frotz needs an extension, of any kind
        try:
            path.write_bytes(story.data)
            with warnings.catch_warnings(record=True):
                warnings.simplefilter("ignore")
                self._env = _Env(str(path), seed or 1, prepare)
            self.known: bool = self._env.is_fully_supported
            self.seed: int = seed or self._env.bindings.get("seed", 1)
            self._env.seed(self.seed)
            self._switches.clear()
            self._window_ops.clear()
            self._forget_prints()
            self.has_quit, self._halted.value = False, 0
            ctypes.memset(self._screen, 0, _SCREEN_BYTES)
            self._env.reset()
        finally:
            shutil.rmtree(path.parent, ignore_errors=True)
        lib = self._lib
        self.upper_window = UpperWindow()
        """As the opening and `send_and_draw` have left it."""
        self.status_line = b""
        self.counted: int | None = None
        """Instructions run: a cost that is the same on every machine."""
        self._score_in_text = self._jericho_reads_score_from_text()
        self._ram_size: int = lib.getRAMSize()
        self._ram_at = ctypes.c_size_t.in_dll(lib, "zmp").value
        self._stack = ctypes.create_string_buffer(lib.getStackSize())
        size = ctypes.c_long.in_dll(lib, "story_size").value
        self.memory = memoryview((ctypes.c_ubyte * size).from_address(self._ram_at)).cast("B")
        self.story = ZMachine(self.memory)
        self._frames = (ctypes.c_ushort * (len(self._stack) // 2)).in_dll(lib, "stack")
        self._unicode = UnicodeText(self.memory)
        self.opening = self._opening()
        self._start = self.snapshot(), deepcopy(self.upper_window), self.status_line, self._height
        self._first_score = self.known_score()

    def _attach(self, lib: Any) -> None:
        self._lib = lib
        self._declare()
        self._halted = ctypes.c_int.in_dll(lib, "emulator_halted")
        self._window = ctypes.c_int.in_dll(lib, "cwin")
        self._redirected = ctypes.c_bool.in_dll(lib, "ostream_memory")
        self._to_screen = ctypes.c_bool.in_dll(lib, "ostream_screen")
        self._cursor = ctypes.c_size_t.in_dll(lib, "screen_buffer_ptr")
        self._operands = (ctypes.c_ushort * 3).in_dll(lib, "zargs")
        self._screen_rows = ctypes.c_ubyte.in_dll(lib, "h_screen_rows")
        self._screen: int = lib.dumb_get_screen()
        self._switches: list[tuple[int, int]] = []
        self._window_ops: list[WindowOp] = []
        self._height, self._is_drawing = 0, True
        self._forget_prints()
        self._callbacks: list[object] = []
        self._hook("op0_opcodes", _QUIT, self._on_quit)
        self._hook("var_opcodes", SELECT, self._on_window)
        self._hook("var_opcodes", ERASE, self._on_erase)
        self._hook("var_opcodes", SPLIT, None, self._on_split)
        self._hook("var_opcodes", PRINT_TABLE, self._on_table, self._before_table)
        self._line_hooks = [self._hook("op0_opcodes", op, self._on_line) for op in _LINE_ENDS]
        self._watch(self._line_hooks, False)
        self._drawing_hooks = [
            self._hook("var_opcodes", op, partial(self._on_window_op, op), partial(self._clip, op))
            for op in (SPLIT, SELECT, ERASE, ERASE_LINE, MOVE_CURSOR)
        ]
        self._print_hooks = [
            self._hook(table, op, None, partial(self._on_print, kind, table == "op0_opcodes"))
            for table, op, kind in PRINT_OPCODES
        ]

    def _declare(self) -> None:
        self._lib.dumb_get_screen.restype = ctypes.c_size_t
        self._lib.getRngA.restype = ctypes.c_long
        self._lib.clean_observation.argtypes = [ctypes.c_void_p]
        self._lib.setRAM.argtypes = self._lib.setStack.argtypes = None

    def _hook(
        self,
        table: str,
        opcode: int,
        after: Callable[[], None] | None,
        before: Callable[[], None] | None = None,
    ) -> _Hook:
        """Have Frotz call `before` and `after` whenever it runs an opcode."""
        slots = (ctypes.c_size_t * (opcode + 1)).in_dll(self._lib, table)
        address = slots[opcode]
        original = _Opcode(address)

        def both() -> None:
            if before:
                before()
            original()
            if after:
                after()

        self._callbacks.append(callback := _Opcode(both))
        slots[opcode] = ctypes.cast(callback, ctypes.c_void_p).value or 0
        return slots, opcode, address, slots[opcode]

    def _on_line(self) -> None:
        self._halted.value = self._halted.value or _PAUSED

    def _on_quit(self) -> None:
        """Left alone, Jericho runs on into whatever bytes follow the `quit`."""
        self.has_quit = True
        self._halted.value = 1

    def _on_window(self) -> None:
        self._switches.append((self._cursor.value - self._origin, self._window.value))

    def _on_erase(self) -> None:
        if self._operands[0] != 1 and not self._window.value:
            self._add(b"\n\n")  # between two pages
        self._on_window()

    def _on_split(self) -> None:
        """A search follows the cursor only once there is room for more than the status line."""
        if self._is_drawing:
            self._height = self._operands[0]
        elif self._operands[0] > self.status_rows and not self._window_ops:
            self._clip(SPLIT)
            self._watch(self._drawing_hooks, True)
            at = self._cursor.value - self._origin
            self._window_ops.append(WindowOp(at, SELECT, self._window.value, 0))

    def _on_window_op(self, opcode: int) -> None:
        at = self._cursor.value - self._origin
        self._window_ops.append(WindowOp(at, opcode, self._operands[0], self._operands[1]))

    def _clip(self, opcode: int) -> None:
        """Frotz writes outside its heap if a story draws below the screen's last row."""
        rows = self._screen_rows.value
        if opcode in (SPLIT, MOVE_CURSOR) and rows < self._operands[0] < 0x8000:
            self._operands[0] = rows

    def _forget_prints(self) -> None:
        self._prints: list[tuple[str, int]] = []
        self._kept: bytes = b""
        """The start of a long reply, moved out of Frotz's buffer."""
        self._origin: int = self._screen

    def _before_table(self) -> None:
        self._lib.flush_buffer()
        self._table_at = self._cursor.value

    def _on_table(self) -> None:
        """Frotz runs the rows of a table together."""
        self._lib.flush_buffer()
        start, width = self._table_at, self._operands[1] or 1
        cells = ctypes.string_at(start, self._cursor.value - start)
        if len(cells) > width:
            self._cursor.value = start
            self._add(b"\n".join(cells[at : at + width] for at in range(0, len(cells), width)))
            if self._window_ops:
                self._window_ops.append(WindowOp(start - self._origin, PRINT_TABLE, 1, 0))
                self._window_ops.append(
                    WindowOp(self._cursor.value - self._origin, PRINT_TABLE, 0, 0)
                )

    def _add(self, text: bytes) -> None:
        text = text[: self._screen + _SCREEN_BYTES - 1 - self._cursor.value]
        ctypes.memmove(self._cursor.value, text, len(text))
        self._cursor.value += len(text)

    def _on_print(self, kind: str, is_inline: bool) -> None:
        if len(self._kept) > _LONGEST_REPLY:
            return
        if self._cursor.value - self._screen > _SCREEN_BYTES // 8:  # Frotz drops what will not fit
            self._kept = self._printed()
            self._origin, self._cursor.value = self._screen - len(self._kept), self._screen
            ctypes.memset(self._screen, 0, _SCREEN_BYTES)
        if self._to_screen.value and not self._redirected.value:
            self._prints.append((kind, self._lib.getPC() if is_inline else self._operands[0]))

    def _printed(self) -> bytes:
        text = ctypes.string_at(self._screen, self._cursor.value - self._screen)
        return self._kept + text + (_CUT_SHORT if len(text) == _SCREEN_BYTES - 1 else b"")

    def _jericho_reads_score_from_text(self) -> bool:
        """Jericho takes one story's score from the status line, while cleaning up its text."""
        before = self._lib.get_score()
        self._show_jericho(b"Score: 4321")
        from_text = bool(self._lib.get_score() != before)
        self._show_jericho(b"Score: %d" % before)
        return from_text

    def _show_jericho(self, screen: bytes) -> None:
        padded = ctypes.create_string_buffer(b"    " + screen, len(screen) + 16)
        self._lib.clean_observation(padded)

    def _opening(self) -> str:
        """What set-up printed. Jericho's clean-up has put a NUL in it, over a line break."""
        screen = ctypes.string_at(self._screen, _SCREEN_BYTES).rstrip(b"\0")
        self._lib.flush_buffer()
        screen += ctypes.string_at(self._screen, self._cursor.value - self._screen)
        self._first_window = 0
        return self._draw(self._kept + screen.replace(b"\0", b"\n"))

    def _draw(self, printed: bytes) -> str:
        """The main window's text and any panel. At a pause the caller reads the upper window."""
        screen = self._unicode.mend(printed.decode("latin-1"), self._prints)
        self.upper_window.draw(screen, self._window_ops)
        self._window_ops.clear()
        self._forget_prints()
        self._is_drawing = False
        self._watch(self._print_hooks, False)
        if self.is_opening:
            self.measure_status_line()
        self._rest_drawing_hooks()
        main, upper = self._split(screen)
        self.status_line = "\n".join(upper).encode("latin-1", "replace")
        panel = "" if self.awaiting_key else self.upper_window.panel(self.status_rows)
        return _with_panel("".join(main), panel)

    def measure_status_line(self) -> None:
        """Take what the upper window now holds for the status line."""
        if not self.awaiting_key:
            self.status_rows = max(self._least_status_rows, self.upper_window.depth)
            self._rest_drawing_hooks()

    def _rest_drawing_hooks(self) -> None:
        self._watch(self._drawing_hooks, self._height > self.status_rows)

    # Playing

    def send(self, line: str) -> bytes:
        """Type a line. Returns the main window's text, and sets `status_line`."""
        self._begin(line)
        self._run()
        return self._finish()

    def send_and_draw(self, line: str, whole_turn: bool = True) -> str:
        """`send`, with every character and `upper_window` up to date: too slow for a search."""
        self._is_drawing = True
        self._watch(self._drawing_hooks + self._print_hooks, True)
        self._begin(line)
        if whole_turn or not self._run_action():
            self._run()
        self._lib.flush_buffer()
        printed = self._printed()
        self._lib.set_narrative_text(printed[1 - _SCREEN_BYTES :])
        if self._score_in_text:
            self._show_jericho(printed[1 - _SCREEN_BYTES :])
        return self._draw(printed)

    def send_unless(self, line: str, enough: Callable[[bytes], bool | None]) -> bytes:
        """`send`, but stop in mid-turn if the reply so far is enough; None asks for more of it.

        The rest of a turn is much of its cost. After such a stop, only `restore` may follow.
        """
        self._begin(line)
        self._watch(self._line_hooks, True)
        verdict = None
        while verdict is None:
            self._run()
            if self._halted.value != _PAUSED:
                break
            self._halted.value = 0
            text = ctypes.string_at(self._screen, self._cursor.value - self._screen)
            verdict = False if self._switches else enough(text)
        self._watch(self._line_hooks, False)
        if verdict:
            self._halted.value = _PAUSED
            return text
        self._run()
        return self._finish()

    def step_through(self, line: str) -> Iterator[int]:
        """Type a line and run it slowly, yielding the depth of calls before each instruction."""
        self._begin(line)
        opcode, step = ctypes.c_ubyte.in_dll(self._lib, "next_opcode"), self._lib.zstep
        depth, halted = ctypes.c_ushort.in_dll(self._lib, "frame_count"), self._halted
        yield depth.value
        while opcode.value not in _READS and not halted.value:
            step()
            yield depth.value

    def resume(self) -> None:
        """Finish a turn from a snapshot that was taken during `step_through`."""
        self._cursor.value = self._screen
        self._run()
        self._finish()

    @property
    def counter(self) -> int:
        """The program counter."""
        return int(self._lib.getPC())

    @property
    def arguments(self) -> int:
        """How many arguments the running routine was given."""
        return int(self._frames[self._lib.getFP()] & 0xFF)

    def aside(self, line: str) -> bytes:
        """The reply to a line, after which the position is put back. Only for a fork."""
        snapshot, status_line = self.snapshot(), self.status_line
        text = self.send(line)
        self.restore(snapshot)
        self.status_line = status_line
        return text

    def watch_numbers(self) -> list[None]:
        """A list that grows with each number printed in the main window. Only for a fork."""
        printed: list[None] = []
        self._hook(
            "var_opcodes",
            _PRINT_NUMBER,
            lambda: None if self._window.value else printed.append(None),
        )
        return printed

    def _run(self) -> None:
        """Run to the next read, counting instructions (slowly) if `counted` is not None."""
        if self.counted is not None:
            opcode, step = ctypes.c_ubyte.in_dll(self._lib, "next_opcode"), self._lib.zstep
            halted, count = self._halted, self.counted
            while count < _MOST_COUNTED and opcode.value not in _READS and not halted.value:
                step()
                count += 1
            self.counted = count
        self._lib.run_free()

    def _run_action(self) -> bool:
        """Run until the call that prints the reply returns to the story's main loop.

        Timed events come in a later call. Returns False if that call printed only a heading or a
        part of a line, so that the reply must go on in another. Only for a fork.
        """
        opcode, step = ctypes.c_ubyte.in_dll(self._lib, "next_opcode"), self._lib.zstep
        depth = ctypes.c_ushort.in_dll(self._lib, "frame_count")
        main_loop, cursor, has_begun = depth.value, self._cursor.value, False
        while opcode.value not in _READS and not self._halted.value:
            step()
            if depth.value <= main_loop:
                if has_begun:
                    break
                main_loop = depth.value
            if not has_begun and cursor != self._cursor.value:
                cursor = self._cursor.value
                has_begun = any(part.strip() for part in self._split(self._printed())[0])
        text = b"".join(self._split(self._printed())[0]).lstrip()
        return text.endswith(b".\n") or (text.endswith(b"\n") and b"\n" in text.strip())

    def _watch(self, hooks: list[_Hook], on: bool) -> None:
        for slots, opcode, original, hooked in hooks:
            slots[opcode] = hooked if on else original

    def _begin(self, line: str) -> None:
        lib = self._lib
        lib.dumb_set_next_action(line.encode("latin-1", "replace") + b"\n")
        lib.zstep()
        # Frotz takes a file name for `save` or `script` from the same buffer. A long one overruns
        # its heap, and a path leaves the working directory.
        lib.dumb_set_next_action(b"x\n")
        self._cursor.value = self._screen
        self._switches.clear()
        self._window_ops.clear()
        self._first_window = self._window.value

    def _finish(self) -> bytes:
        self._lib.flush_buffer()
        screen = ctypes.string_at(self._screen, self._cursor.value - self._screen)
        self._lib.set_narrative_text(screen)  # where Jericho looks for a win, which can be a point
        if self._score_in_text:
            self._show_jericho(screen)
        if not self._switches:
            self.status_line = b""
            return screen
        main, upper = self._split(screen)
        self.status_line = b"\n".join(upper)
        return self._add_panel(b"".join(main), screen) if self._window_ops else b"".join(main)

    def _add_panel(self, text: bytes, screen: bytes) -> bytes:
        self._rest_drawing_hooks()
        window = copy(self.upper_window)
        window.draw(screen.decode("latin-1"), self._window_ops)
        panel = window.panel(self.status_rows)
        return _with_panel(text.decode("latin-1"), panel).encode("latin-1", "replace")

    def _split(self, screen: AnyStr) -> tuple[list[AnyStr], list[AnyStr]]:
        main: list[AnyStr] = []
        upper: list[AnyStr] = []
        start, window = 0, self._first_window
        for end, following in [*self._switches, (len(screen), 0)]:
            (upper if window else main).append(screen[start:end])
            start, window = end, following
        return main, upper

    @property
    def halted(self) -> bool:
        """The story has quit, or has done something illegal."""
        return bool(self._halted.value)

    @property
    def awaiting_key(self) -> bool:
        return bool(self._lib.get_opcode() == _READ_KEY)

    @property
    def is_timed(self) -> bool:
        """Whether the instruction that reads input has operands for a time and a routine."""
        kinds = self.story.byte(self._lib.getPC())
        return self.story.version > 3 and kinds >> (2 if self.awaiting_key else 0) & 3 != 3

    @property
    def prompt(self) -> int:
        """Which instruction is reading input, and who called it: each question has its own."""
        frames, frame = self._frames, self._lib.getFP()
        site: int = self._lib.getPC()
        for _ in range(2):
            if frame + 4 <= len(frames):
                site = site * 8191 + (frames[frame + 3] << 9 | frames[frame + 2])
                frame = frames[frame + 1] + 1
        return site % 1_000_000_007 + 1

    def is_as_deep_as(self, snapshot: Snapshot) -> bool:
        """A quick, rough test for being at a snapshot's prompt."""
        pc, _, frame, _, _ = snapshot.registers
        return bool(self._lib.getFP() == frame and self._lib.getPC() == pc)

    def longest_line(self) -> int:
        """How many characters the story's input buffer holds. Leaves the game in mid-turn."""
        self._begin("")
        return self.story.byte(self._operands[0]) - 1

    # What Jericho knows of the stories in its suite

    def known_score(self) -> int:
        score: int = self._lib.get_score()
        return score

    def known_max_score(self) -> int:
        return int(self._lib.get_max_score())

    def known_player(self) -> int:
        return int(self._lib.get_self_object_num())

    def known_victory(self) -> bool:
        return self.known and bool(self._lib.victory())

    # Going back

    @property
    def dice(self) -> tuple[int, int, int]:
        lib = self._lib
        return lib.getRngA(), lib.getRngInterval(), lib.getRngCounter()

    def snapshot(self) -> Snapshot:
        lib = self._lib
        lib.getStack(self._stack)
        return Snapshot(
            ctypes.string_at(self._ram_at, self._ram_size),
            self._stack.raw,
            (lib.getPC(), lib.getSP(), lib.getFP(), lib.getFrameCount(), lib.get_opcode()),
            self.dice,
        )

    def restore(self, snapshot: Snapshot) -> None:
        lib = self._lib
        if self._halted.value:
            self._recover()
        lib.setRAM(snapshot.ram)
        lib.setStack(snapshot.stack)
        pc, sp, fp, frames, opcode = snapshot.registers
        lib.setPC(pc)
        lib.setSP(sp)
        lib.setFP(fp)
        lib.setFrameCount(frames)
        lib.set_opcode(opcode)
        lib.setRng(*snapshot.dice)

    def restart(self) -> None:
        """Go back to the opening. Like any `restore`, it leaves some of Frotz's own state."""
        snapshot, window, self.status_line, self._height = self._start
        self._recover()
        self.restore(snapshot)
        self.upper_window = deepcopy(window)
        self.status_rows, self.is_opening = self._least_status_rows, True
        self.measure_status_line()
        self._lib.set_narrative_text(b"")
        if self._score_in_text:
            self._show_jericho(b"Score: %d" % self._first_score)

    def _recover(self) -> None:
        """Undo what a halt in mid-turn leaves outside the story's memory."""
        self._halted.value = self._window.value = 0
        self.has_quit = False
        while self._redirected.value:
            self._lib.memory_close()


def _with_panel(text: str, panel: str) -> str:
    """A panel goes after the reply, whose first line has a meaning, and before the prompt."""
    if not panel:
        return text
    reply, _, prompt = text.rpartition("\n")
    return f"{reply}\n\n{panel}\n\n{prompt}"
