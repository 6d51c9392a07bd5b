"""Users' text stays text, wherever it is shown or stored."""

import re

# Control characters, and the marks that reverse the direction of what follows them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")


def for_terminal(text: str) -> str:
    return _UNPRINTABLE.sub(_escape, text)


def for_database(text: str) -> str:
    """Postgres takes no NUL, and neither database the surrogates of an undecodable path."""
    return _UNSTORABLE.sub(_escape, text)


def for_spreadsheet(value: object) -> object:
    """A leading apostrophe keeps a cell from being run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode("ascii")
