"""Templates to text. A page holds its own style and script, and its policy allows no others."""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from inference_events import __version__
from inference_events.records.text import for_terminal
from inference_events.reports import display

_FILTERS = "clip many shape short_hash size"
_WHOLE = 22
_NO_STORE = {"address": None, "choices": None, "hides_names": False, "asked_at": None}


def render(template: str, content: Mapping[str, Any]) -> Markup:
    return Markup(_templates().get_template(template).render(content))


def framed(main: Markup, frame: Mapping[str, Any]) -> str:
    assets = {"style": _asset("style.css"), "script": _asset("script.js"), "policy": _policy()}
    defaults = _NO_STORE | {"is_file": not frame.get("address"), "version": __version__}
    return str(render("frame.html", {**defaults, **assets, **frame, "main": main}))


def notice(title: str, text: str, *, retries: bool = False) -> str:
    """A page that needs no store. One that `retries` loads itself again."""
    main = render("notice.html", {"title": title, "text": text, "retries": retries})
    return framed(main, {"title": title, "is_file": False})


def headers() -> dict[str, str]:
    return {
        "Content-Security-Policy": f"{_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cache-Control": "no-store",
    }


@cache
def _policy() -> str:
    style, script = (
        b64encode(sha256(_asset(name).encode()).digest()).decode()
        for name in ("style.css", "script.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
    )


@cache
def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text(encoding="utf-8"))


def _as_text(value: object) -> object:
    """Control characters, and those that turn the text around, are spelled out."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return for_terminal(value)
    return "" if value is None else value


def _with_commands(text: str) -> Markup:
    """Advice puts commands in backticks."""
    parts = for_terminal(text).split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["`".join(parts[-2:])]
    code = Markup("<code>{}</code>")
    return Markup().join(
        code.format(part) if n % 2 else _with_dates(part) for n, part in enumerate(parts)
    )


def _with_dates(text: str | None) -> Markup:
    """A browser would break a date at its hyphens."""
    parts = re.split(r"(\d{4}-\d\d-\d\d)", text or "")
    return Markup().join(_text(part) if n % 2 else part for n, part in enumerate(parts))


def _text(text: str) -> Markup:
    """A word stays whole unless no phone has room for it. A path may break after a folder."""
    pieces = re.split(r"(?<=[/\\])(?=[^/\\])", text)
    longest = max(len(word) for piece in pieces for word in piece.split(" "))
    kind = "long" if longest > _WHOLE else "whole" if len(text) <= _WHOLE else None
    start = Markup('<bdi class="{}">').format(kind) if kind else Markup("<bdi>")
    if kind == "whole":
        pieces = [text]
    return start + Markup("<wbr>").join(map(for_terminal, pieces)) + Markup("</bdi>")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_as_text,
    )
    environment.filters |= {name: getattr(display, name) for name in _FILTERS.split()}
    environment.filters |= {"number": "{:,}".format, "with_commands": _with_commands, "text": _text}
    environment.filters |= {"rounded": display.number}
    environment.filters["minute"] = lambda time: _with_dates(display.minute(time))
    environment.filters["period"] = lambda row: _with_dates(display.period(row))
    return environment
