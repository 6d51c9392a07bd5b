"""The public views on a Trino cluster, over a Postgres store and its archive together."""

from inference_events.archive.trino.client import Trino

__all__ = ["Trino"]
