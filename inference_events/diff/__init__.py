"""Is B the same model as A, and can it take A's place? See docs/diff.md."""

from typing import TYPE_CHECKING

from inference_events.lazy import lazy_names, make_callable

if TYPE_CHECKING:
    from inference_events.diff.compare import diff

__all__ = ["diff"]

__getattr__ = lazy_names(__name__, {"diff": "compare"})
make_callable(__name__)
