"""The form of filters never loses what was chosen, and never leads to an error."""

import html
import random
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.health.support import NEW, event, log, sessions
from tests.pages.support import Visitor


@pytest.fixture
def visitor(cli):
    chess = {"game": "Chess", "behavior": "Rival", "release": "7", "platform": "web"}
    uses = (
        event("use", 1),
        event("use", 2, release="1.1"),
        event("use", 3, file_sha256=NEW, **chess),
    )
    cli("ingest", log(*uses, *sessions(3)), "--keep-names")
    return Visitor()


def form_of(visitor, address):
    """Where it is sent, what its fields hold, and the options of its menus by their texts."""
    page = visitor.reply(address).text
    action, form = re.search(
        r'<form class="filters" action="(.*?)"(.*?)</form>', page, re.S
    ).groups()
    fields = dict(re.findall(r'<input type="\w+" name="(\w+)" value="(.*?)"', form))
    menus = {}
    for name, options in re.findall(r'<select name="(\w+)"(.*?)</select>', form, re.S):
        menus[name] = {
            text: value for value, text in re.findall(r'value="(.*?)".*?>(.*?)<', options)
        }
        fields[name] = "".join(re.findall(r'value="([^"]*)" selected', options))
    return action, {name: html.unescape(value) for name, value in fields.items()}, menus


def submit(visitor, address, **changes):
    action, fields, menus = form_of(visitor, address)
    changes = {name: menus[name][text] if name in menus else text for name, text in changes.items()}
    reply = visitor.reply(f"{action}?{urlencode(fields | changes)}")
    assert reply.status == 303
    return reply.text


@pytest.mark.parametrize(
    ("query", "changes", "expected"),
    [
        ("since=2026-03-02&until=2026-03-02", {"time": "Last 7 days"}, "since=7d"),
        ("since=2026-03-02&until=2026-03-02", {"time": "All time"}, ""),
        ("since=2026-03-02&until=2026-03-04", {"until": ""}, "since=2026-03-02"),
        ("since=7d", {"since": "2026-03-01"}, "since=2026-03-01"),
        ("since=7d", {"until": "2026-03-01"}, "until=2026-03-01&dropped=since"),
        ("", {"time": "Last 7 days", "until": "2999-01-01"}, "since=7d&until=2999-01-01"),
        ("", {"since": "2026-03-09", "until": "2026-03-01"}, "since=2026-03-01&until=2026-03-09"),
        ("", {"since": "soon"}, "dropped=since"),
        ("since=2026-03-01T09:30", {"platform": "web"}, "platform=web&since=2026-03-01T09:30"),
        ("since=3d&device=cpu&by=model", {}, "since=3d&device=cpu&by=model"),
    ],
)
def test_what_was_changed_wins_over_what_was_left(visitor, query, changes, expected):
    found = urlsplit(submit(visitor, f"/?{query}", **changes)).query
    assert dict(parse_qsl(found)) == dict(parse_qsl(expected))


def test_no_sequence_of_choices_leads_to_an_error(visitor):
    chance = random.Random(0)
    starts = ["/", "/behaviors/Driver?game=Kart&device=cpu", "/games?game=Kart&from=1.0&to=1.1"]
    starts += [href for _, href in visitor.links("/") if "of=" in href]
    for address in starts:
        for _ in range(6):
            menus = form_of(visitor, address)[2]
            days = ["", "0001-01-01", "2026-03-01", "2026-03-09", "9999-12-31"]
            options = menus | {"since": days, "until": days}
            changes = {
                name: chance.choice([*options[name]]) for name in chance.sample([*options], 3)
            }
            address = submit(visitor, address, **changes)
            visitor.html(address)


def test_a_page_that_is_not_found_still_has_the_form(visitor):
    assert visitor.reply("/behaviors/Driver?game=Chess").status == 404
    assert "Driver" in visitor.text(submit(visitor, "/behaviors/Driver?game=Chess", game="Kart"))
