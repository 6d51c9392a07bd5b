"""Users' text stays text, wherever it is shown or stored."""

import re

# Control characters, and the marks that reverse the direction of what follows them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
# Advice puts commands in backticks. Any other text is taken word by word, or sign by sign.
_MARKDOWN = re.compile(
    r"(?P<code>(?<!\S)`[\w -]+`(?![\w`]))|(?P<word>[\w@#:/.!%~&+-]+)|[^\w ,;'()?]"
)
# GitHub and GitLab make links, mentions and emoji of these, even after a backslash.
_LINKED = re.compile(r"[@#/_!%~&+]|[.:].|^[-.:]")
_ENTITIES = {"<": "&lt;", ">": "&gt;"}


def for_terminal(text: str) -> str:
    return _UNPRINTABLE.sub(_escape, text)


def for_database(text: str) -> str:
    """Postgres takes no NUL, and neither database the surrogates of an undecodable path."""
    return _UNSTORABLE.sub(_escape, text)


def for_spreadsheet(value: object) -> object:
    """A leading apostrophe keeps a cell from being run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def for_markdown(text: str) -> str:
    """One line, which may also start a list's item."""
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", _MARKDOWN.sub(_inert, for_terminal(text).strip()))


def _inert(match: re.Match[str]) -> str:
    if word := match["word"]:
        kept = word.rstrip(".:")
        return f"`{kept}`{word[len(kept) :]}" if _LINKED.search(kept) else word
    is_plain = match["code"] or not match[0].isascii()
    return match[0] if is_plain else _ENTITIES.get(match[0], f"\\{match[0]}")


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode("ascii")
