"""A real collector in a process of its own, and requests to it."""

import http.client
import json
import os
import socket
import tempfile
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from tests.ports import free_port
from tests.processes import start, wait_until

KEY, RECORD_KEY, READ_KEY = "write-key-1", "record-key-1", "read-key-1"
SHA256 = sha256(b"a model").hexdigest()


def event(**fields):
    """A short event. None leaves a field out."""
    values = {"event_id": str(uuid4()), "behavior": "Driver", "file_sha256": SHA256} | fields
    return {key: value for key, value in values.items() if value is not None}


def lines(*events):
    texts = (item if isinstance(item, str) else json.dumps(item) for item in events)
    return "".join(f"{text}\n" for text in texts).encode()


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def counts(self):
        assert self.status == 200, self
        return tuple(self.json[key] for key in ("stored", "duplicate", "rejected"))

    @property
    def rejections(self):
        return [(item["index"], item["reason"]) for item in self.json["rejections"]]


class Server:
    """It has its port from the start, so that senders can meet it while it is down."""

    def __init__(self, *options, keys=KEY, read_keys=READ_KEY, before="", **limits):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._options = [*options, *(f"--limit={name}={n}" for name, n in limits.items())]
        self._keys = {"INFERENCE_EVENTS_WRITE_KEY": keys, "INFERENCE_EVENTS_READ_KEY": read_keys}
        self._keys["INFERENCE_EVENTS_RECORD_KEY"] = RECORD_KEY if keys else ""
        self._before, self.process = before, None
        descriptor, self._log = tempfile.mkstemp(dir=os.getcwd(), suffix=".txt")
        os.close(descriptor)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return Path(self._log).read_text("utf-8")

    def start(self):
        with open(self._log, "ab") as log:
            streams = {"stdout": log, "stderr": log, "env": os.environ | self._keys}
            arguments = "serve", "--port", self.port, *self._options
            self.process = start(*arguments, before=self._before, **streams)
        wait_until(self._answers)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.get("/healthz")
        except OSError:
            return None

    def request(self, method, path, body=None, key=None, headers=None):
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, key=None, headers=None):
        return self.request("GET", path, key=key, headers=headers)

    def post(self, body, key=KEY, headers=None):
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        return self.request("POST", "/v1/events", body, key, headers)

    def metric(self, name):
        text = self.get("/metrics", READ_KEY).body.decode()
        values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
        return float(values.get(f"inference_events_{name}", 0))

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)


def head(length):
    start = f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
    return f"{start}Content-Length: {length}\r\n\r\n".encode()


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Answer(response.status, response.headers, response.read())
