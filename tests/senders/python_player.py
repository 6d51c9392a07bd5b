"""Does the steps in the file that its first argument names. See `players.py`."""

import json
import logging
import sys
import time
from pathlib import Path

from inference_events import Sender

logging.basicConfig(stream=sys.stdout, format="InferenceEvents: %(message)s")
sender, labels = None, {}
for name, *values in json.loads(Path(sys.argv[1]).read_text("utf-8")):
    if name == "start":
        sender = Sender(*values, game="Kärt", release="1.4", platform="linux", queue=sys.argv[2])
    elif name == "report":
        sender.report(*values[:2], device=values[2], agent_count=values[3], labels=labels)
    elif name == "label":
        labels[values[0]] = values[1]
    elif name == "delivered":
        assert sender.flush(100)
    elif name == "until":
        print("waiting", flush=True)
        while not Path(values[0]).exists():
            time.sleep(0.01)
    else:
        assert name == "look"
