"""Whether a page must tell how a game sends summaries."""

import re
from typing import NamedTuple

from inference_events.pages.page import Page


class Senders(NamedTuple):
    """`behavior` is for the example. `in_editor` if an engine's editor has sent summaries."""

    behavior: str
    in_editor: bool


def senders(
    page: Page, behavior_hash: str | None = None, name: str | None = None
) -> Senders | None:
    """Only while no player of these games, or of this behavior, has sent one."""
    measured = page.outline.within(page.outline.game(page.filters)).measured
    platforms = {
        row["platform"] for row in measured if behavior_hash in (None, row["behavior_hash"])
    }
    if platforms - {"editor"} or page.filters.platform in platforms:
        return None
    # The example must stay code that runs, in three languages.
    return Senders(
        name if name and re.fullmatch(r"[\w-]{1,40}", name) else "Driver", bool(platforms)
    )
