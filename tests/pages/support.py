"""Pages without a server or a browser."""

import csv
import html
import io
import re
from urllib.parse import unquote

from inference_events import EventStore
from inference_events.cli.options import found_goals
from inference_events.pages.site import Site
from inference_events.pages.visits import Arrivals, Visit
from inference_events.reports.names import Names

NOTHING = Arrivals("2026-01-01T00:00:00.000000Z", 0, 0, 0, 0, {})


def text_of(markup):
    return " ".join(
        html.unescape(re.sub(r"<[^>]+>", " ", re.sub(r"<wbr>|</?bdi[^>]*>", "", markup))).split()
    )


class Visitor:
    def __init__(self, db=None, names=None):
        store = EventStore(db)
        self._site = Site(store, names or Names(), found_goals(store.privacy))

    def reply(self, address):
        path, _, query = address.partition("#")[0].partition("?")
        return self._site.reply(Visit(unquote(path), query, NOTHING))

    def html(self, address, status=200):
        reply = self.reply(address)
        assert reply.status == status, text_of(reply.text.partition("<main")[2])
        return reply.text

    def part(self, address, name=None, status=200):
        """The card of that name, or else all between the filters and the footer."""
        pattern = (
            rf'<section class="card[^"]*" id="{name}".*?</section>' if name else "<main.*</main>"
        )
        return re.search(pattern, self.html(address, status), re.DOTALL)[0]

    def text(self, address, name=None, status=200):
        return text_of(self.part(address, name, status))

    def rows(self, address, name):
        body = self.part(address, name).partition("<tbody>")[2]
        rows = re.findall(r"<tr>(.*?)</tr>", body, re.DOTALL)
        return [list(map(text_of, re.findall(r"<t[dh].*?</t[dh]>", r, re.DOTALL))) for r in rows]

    def links(self, address, name=None):
        found = re.findall(r'<a[^>]* href="([^"]*)"[^>]*>(.*?)</a>', self.part(address, name))
        return [(text_of(text), html.unescape(href)) for href, text in found]

    def csv(self, address):
        return list(csv.DictReader(io.StringIO(self.html(address))))
