"""Whether a page must tell how a game sends summaries."""

import re
from typing import NamedTuple

from inference_events.pages.page import Page
from inference_events.pages.players import field_setups


class Senders(NamedTuple):
    """`behavior` is for the example. `in_editor` if an engine's editor has sent summaries."""

    behavior: str
    in_editor: bool


def senders(page: Page, name: str | None = None) -> Senders | None:
    """Only while no player of these games, or of this behavior, has sent one."""
    whole = page.about_only(game=page.filters.game, behavior=page.filters.behavior)
    if any(setup.days for setup in field_setups(whole)):
        return None
    has_editors = any(row["platform"] == "editor" for row in page.outline.measured)
    in_editor = has_editors and any(s.days for s in field_setups(whole.about(platform="editor")))
    if in_editor and page.filters.platform == "editor":
        return None
    # The example must stay code that runs, in three languages.
    return Senders(name if name and re.fullmatch(r"[\w-]{1,40}", name) else "Driver", in_editor)
