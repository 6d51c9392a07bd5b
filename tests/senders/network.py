"""What can stand between a player and the collector."""

import gzip
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def network(server, *faults):
    """Each request meets the next fault, and the rest get through.

    A fault is a status with headers and a body, `lose` for an answer that never gets back, or
    `hang`. The result has the `url`, and each request's time, path, headers and body in `seen`.
    """
    pending, seen, is_over = list(faults), [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            text = (gzip.decompress(body) if body[:1] == b"\x1f" else body).decode()
            request = {"time": time.monotonic(), "path": self.path, "headers": self.headers}
            seen.append(SimpleNamespace(**request, text=text))
            fault = pending.pop(0) if pending else None
            if fault in (None, "lose"):
                answer = server.request("POST", self.path, body, headers=dict(self.headers))
                fault = fault or (answer.status, {}, answer.body)
            if fault == "hang":
                is_over.wait()
            elif fault != "lose":
                self._answer(*fault)

        do_GET = do_POST  # noqa: N815

        def _answer(self, status, headers, body):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{proxy.server_port}", seen=seen)
        finally:
            is_over.set()
            proxy.shutdown()
