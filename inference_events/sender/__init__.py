"""Sending events to a collector. `senders/` has the same for Godot and Unity."""

from inference_events.sender.sender import Sender

__all__ = ["Sender"]
