"""Does the steps in the file that its first argument names. See `players.py`, `test_health.py`."""

import json
import logging
import math
import os
import sys
import time
from pathlib import Path

from inference_events import Sender
from inference_events.sender import decision

logging.basicConfig(stream=sys.stdout, format="InferenceEvents: %(message)s")
sender, labels = None, {}
settings = {"game": "Kärt", "release": "1.4", "platform": "linux", "queue": sys.argv[2]}
for name, *values in json.loads(Path(sys.argv[1]).read_text("utf-8")):
    if name == "start":
        sender = Sender(*values, **settings)
    elif name == "report":
        sender.report(*values[:2], device=values[2], agent_count=values[3], labels=labels)
    elif name == "label":
        labels[values[0]] = values[1]
    elif name == "outcome":
        sender.outcome(*values[:2], float(values[2]))
    elif name == "decision":
        behavior, milliseconds, is_finite, size = values
        decision.perf_counter = iter([0, milliseconds / 1000]).__next__
        with sender.decision(behavior, observation_size=size) as timed:
            timed.output = {None: None, True: [0.25], False: [math.nan]}[is_finite]
    elif name == "failure":
        sender.failure(*values, device=values[2] and "cpu")
    elif name == "summary_seconds":
        settings[name] = values[0]
    elif name == "flush":
        sender.flush(0)
    elif name == "crash":
        os._exit(9)
    elif name in ("delivered", "emptied"):
        assert sender.flush(100)
    elif name == "until":
        print("waiting", flush=True)
        while not Path(values[0]).exists():
            time.sleep(0.01)
    else:
        assert name == "look"
