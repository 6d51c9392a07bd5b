"""Where an event comes from, and what each origin implies."""

from typing import Literal

Origin = Literal["record", "file", "training", "unity-project", "godot-project", "log", "live"]

# The kind of event that says "this model is here, or in use".
USE = "use"

# A model that only lies in a folder. Every other origin is a use.
FILE_ORIGINS = ("file", "training")
AGENT_ORIGINS = ("unity-project", "godot-project")
# `ingest` finds these on disk. Their ids follow from their content, their time is that of the
# first find, and they have locations.
SCANNED_ORIGINS = (*FILE_ORIGINS, *AGENT_ORIGINS)
# A running game sends its events, or writes them to a log.
FIELD_ORIGINS = ("live", "log")

# Stands for the source and the location of what a collector has rejected, which has neither.
COLLECTOR = "0" * 64
