"""Making anyone's text safe to print."""


def printable(text: str) -> str:
    """The text as one line with no control character, which a terminal or XML could not show."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
