"""Events to files. See docs/reference/formats.md."""

from typing import TYPE_CHECKING

from inference_events.lazy import lazy_names, make_callable

if TYPE_CHECKING:
    from inference_events.export.files import export

__all__ = ["export"]

__getattr__ = lazy_names(__name__, files="export")
make_callable(__name__)
