"""Confine the emulator's process, because a story file is a program that a stranger wrote.

Memory and file size are limited on every system. On Linux, Landlock also hides every file except
the code of Python and Lantern, and a seccomp filter refuses every system call that is not listed.
"""

import contextlib
import ctypes
import errno
import os
import platform
import resource
import struct
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

MAX_MEMORY_BYTES = 4 * 1024**3

# Each call's number on x86-64 and on ARM64, where some do not exist.
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_HARMLESS_CALLS = {
    "read": (0, 63), "write": (1, 64), "pread64": (17, 67), "readv": (19, 65), "writev": (20, 66),
    "lseek": (8, 62), "close": (3, 57), "close_range": (436, 436), "dup": (32, 23),
    "pipe": (22, None), "pipe2": (293, 59), "poll": (7, None), "ppoll": (271, 73),
    "select": (23, None), "pselect6": (270, 72), "stat": (4, None), "fstat": (5, 80),
    "lstat": (6, None), "newfstatat": (262, 79), "statx": (332, 291), "getdents64": (217, 61),
    "getcwd": (79, 17), "mmap": (9, 222), "mprotect": (10, 226), "munmap": (11, 215),
    "brk": (12, 214), "mremap": (25, 216), "madvise": (28, 233), "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139), "sigaltstack": (131, 132),
    "restart_syscall": (219, 128), "fork": (57, None), "wait4": (61, 260), "exit": (60, 93),
    "exit_group": (231, 94), "futex": (202, 98), "set_robust_list": (273, 99), "rseq": (334, 293),
    "set_tid_address": (218, 96), "getpid": (39, 172), "gettid": (186, 178),
    "getrandom": (318, 278), "setitimer": (38, 103), "getrusage": (98, 165), "time": (201, None),
    "gettimeofday": (96, 169), "clock_gettime": (228, 113), "clock_nanosleep": (230, 115),
    "sched_getaffinity": (204, 123), "uname": (63, 160),
}  # fmt: skip
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LIMITED_CALLS = {  # the numbers, an argument, and the bits that it may not have
    "open": ((2, None), 1, _WRITING),
    "openat": ((257, 56), 2, _WRITING),
    "kill": ((62, 129), 0, 0xFFFFFFFF),  # only the caller's own process group
    "fcntl": ((72, 25), 1, 0xFFFFFFFC),  # only F_DUPFD to F_GETFL; later ones can send signals
    "clone": ((56, 220), 0, 0xFEDFFF00),  # only as `fork` calls it
}
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x50000 | errno.EACCES
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EVERY_ACCESS, _READ_FILE, _READ_FOLDER, _PATH_BENEATH = 0x1FFF, 4, 8, 1


@cache
def is_available() -> bool:
    """Whether this machine lets a story be confined fully."""
    trial = subprocess.run([sys.executable, "-I", "-S", __file__], capture_output=True, env={})
    return trial.returncode == 0


def confine(readable: Iterable[Path] = ()) -> bool:
    """Confine this process and its forks permanently. Returns False if that only partly worked."""
    for kind, most in (
        (resource.RLIMIT_AS, MAX_MEMORY_BYTES),
        (resource.RLIMIT_FSIZE, 0),
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(ValueError):  # the limit is lower already
            resource.setrlimit(kind, (most, most))
    if sys.platform != "linux" or _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0:
        return False
    has_hidden_files = _hide_files_but([*readable, *_code_paths()])
    return _filter_system_calls() and has_hidden_files


def _code_paths() -> list[Path]:
    """The paths that a later import may need to read.

    The folder above Lantern's package is left out, because it can hold a `.env` file.
    """
    installed = [entry for entry in sys.path if entry.endswith("-packages")]
    for entry in sys.path:  # as after `pip install --target`
        if any(Path(entry).glob("*.dist-info")):
            installed += [str(path) for path in Path(entry).glob("[!.]*") if _is_code(path)]
    if jericho := sys.modules.get("jericho"):
        installed += jericho.__path__
    system = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache"]
    python = [sysconfig.get_path("stdlib"), os.path.join(sys.base_prefix, "lib")]
    return [Path(__file__).resolve().parents[1], *map(Path, installed + system + python)]


def _is_code(path: Path) -> bool:
    return path.suffix in (".py", ".so", ".libs", ".dist-info") or (path / "__init__.py").exists()


def _hide_files_but(readable: list[Path]) -> bool:
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("=Q", _EVERY_ACCESS), 8, 0)
    if ruleset < 0:
        return False
    for path in filter(os.path.exists, readable):
        handle = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", _READ_FILE | (_READ_FOLDER if path.is_dir() else 0), handle)
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        os.close(handle)
    is_restricted = _call("syscall", _RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return is_restricted


def _filter_system_calls() -> bool:
    if platform.machine() not in _ARCHITECTURES or sys.maxsize < 2**32:
        return False
    column, architecture = _ARCHITECTURES[platform.machine()]
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _REFUSE)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), refuse, (_LOAD, 0, 0, 0)]
    for numbers in _HARMLESS_CALLS.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 1, number), allow]
    for numbers, argument, bits in _LIMITED_CALLS.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, 16 + 8 * argument)]
            program += [(_IF_ANY_BIT, 0, 1, bits), refuse, allow]
    program.append(refuse)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0) == 0


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return int(getattr(ctypes.CDLL(None), function)(*words))


if __name__ == "__main__":
    os._exit(0 if confine() else 1)
