"""Small helpers for text that people read."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """The text as one line with no control character, which a terminal or XML could not show."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
