"""The store of a command that also works without one."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from inference_events.cli.options import open_store
from inference_events.cli.settings import Found
from inference_events.records.errors import InputError, QueryError, StoreError

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

_T = TypeVar("_T")
# That of `EventStore`, which takes too long to import for a store that is not there.
_DEFAULT_PATH = "inference-events.db"


def with_any_store(
    db: str | None,
    found: Found | None,
    work: Callable[["EventStore | None"], _T],
    warn: Callable[[str], None],
) -> _T:
    """Only a store that `--db` names can fail the work. Any other is done without."""
    if db:
        with open_store(db) as store:
            store.require_current()
            return work(store)
    try:
        default = _default_store(found)
    except (InputError, StoreError) as error:
        warn(_unused(error))
        return work(None)
    if default:
        try:
            with default:
                default.require_current()
                return work(default)
        except (StoreError, QueryError) as error:
            warn(_unused(error))
    return work(None)


def named_scores(found: Found | None) -> dict[str, str]:
    behaviors = found.settings.behaviors if found else {}
    return {name: item.score for name, item in behaviors.items() if item.score}


def _default_store(found: Found | None) -> "EventStore | None":
    target = os.environ.get("INFERENCE_EVENTS_DB") or (found and (found.store() or _DEFAULT_PATH))
    if not target:
        return None
    is_path = "://" not in target and "=" not in target
    if is_path and not os.path.exists(os.path.expanduser(target.strip())):
        return None
    store = open_store(target)
    return store if store.database.exists() else None


def _unused(error: Exception) -> str:
    return f"The store was not used, so nothing is said of training. {error}"
