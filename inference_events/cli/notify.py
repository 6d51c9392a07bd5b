"""`notify`."""

from typing import TYPE_CHECKING

import typer

from inference_events.cli.options import (
    DbOption,
    NamesFromOption,
    found_goals,
    found_names,
    open_store,
)
from inference_events.cli.render import tell
from inference_events.cli.settings import game_of_settings
from inference_events.records.errors import InferenceEventsError
from inference_events.reports.request import Request

if TYPE_CHECKING:
    from inference_events.event_store import EventStore
    from inference_events.notify.notifier import Notifier
    from inference_events.reports.names import Names


def notify(names_from: NamesFromOption = None, db: DbOption = None) -> None:
    """Announce each new or resolved problem once.

    It writes to the URLs in $INFERENCE_EVENTS_NOTIFY, as `serve` does every minute. The exit status
    is 3 if a message could not be delivered.
    """
    from inference_events.notify.receivers import VARIABLE

    with open_store(db) as store:
        if not (notifier := notifier_of(store, found_names(names_from, store))):
            raise InferenceEventsError(
                f"{VARIABLE} is not set. Set it to the URL of a webhook, or to several."
            )
        sent = notifier.run()
    tell(f"Announced {len(sent.new):,} new and {len(sent.resolved):,} resolved problems.")
    for failure in sent.failures:
        tell(f"error: {failure}", color="red")
    if sent.failures:
        raise typer.Exit(3)


def notifier_of(store: "EventStore", names: "Names") -> "Notifier | None":
    """None if no URL is set. A hash tells a reader nothing, so the settings file's names count."""
    from inference_events.notify.notifier import Notifier
    from inference_events.notify.receivers import receivers
    from inference_events.reports.names import Names
    from inference_events.store.filters import Filters

    if not (found := receivers()):
        return None
    goals = found_goals(store.privacy)
    texts = {item.behavior_hash: item.name for item in goals}
    if game := game_of_settings():
        texts[store.privacy.hash(game)] = game
    request = Request(Filters(privacy=store.privacy), goals=goals)
    return Notifier(store, request, Names({**texts, **names.texts}, names.files), found)
