"""An earlier import path of `inference_events.export.files`, which programs may still use."""

from inference_events.export.files import choose_writer, export_file

__all__ = ["choose_writer", "export_file"]
