"""A story file that has been checked and is safe to hand to the emulator."""

import hashlib
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Story:
    """Z-code, and the name that it goes by."""

    name: str
    data: bytes = field(repr=False)

    @property
    def md5(self) -> str:
        """The hash by which Jericho knows a story."""
        return hashlib.md5(self.data, usedforsecurity=False).hexdigest()
