"""`serve`."""

from typing import Annotated

import typer

from inference_events.cli.notify import notifier_of
from inference_events.cli.options import (
    DbOption,
    KeepNamesOption,
    NamesFromOption,
    found_goals,
    found_names,
    open_store,
    parse_pairs,
    usage,
)
from inference_events.cli.render import tell
from inference_events.records.errors import InferenceEventsError
from inference_events.records.keys import READ_KEY


def serve(
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="Any other than loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes a free one.")
    ] = 8000,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=NUMBER", help="Change a limit, as labels=64. Repeatable."),
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ADDRESS",
            help="Believe the X-Forwarded-For of this address or network, as well as "
            "loopback's. Repeatable.",
        ),
    ] = None,
    short_only: Annotated[
        bool,
        typer.Option("--short-only", help="Refuse whole events, whatever their key."),
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also serve the pages under this host name. Repeatable."),
    ] = None,
    names_from: NamesFromOption = None,
    keep_names: KeepNamesOption = None,
    db: DbOption = None,
) -> None:
    """Show the store as web pages, and collect live events.

    It runs until Ctrl-C or SIGTERM. Games send short events with the key in
    $INFERENCE_EVENTS_WRITE_KEY. Whole events need the secret in $INFERENCE_EVENTS_RECORD_KEY, and
    the pages and /metrics the one in $INFERENCE_EVENTS_READ_KEY. Problems are announced to the URLs
    in $INFERENCE_EVENTS_NOTIFY.
    """
    from ipaddress import ip_network

    from inference_events.server.limits import Limits

    with usage("--limit"):
        given = {k.lower().replace("-", "_"): v for k, v in parse_pairs("--limit", limit).items()}
        limits = Limits.parse(given)
    with usage("--proxy"):
        proxies = [str(ip_network(text, strict=False)) for text in proxy or ()]
    try:
        from inference_events.server import serving
        from inference_events.server.access import Access
        from inference_events.server.callers import host_of
        from inference_events.server.collector import Collector
        from inference_events.server.pages import Pages
    except ModuleNotFoundError as error:
        raise InferenceEventsError(
            f"`serve` needs {error.name}, which is in the extra inference-events[serve]. "
            'In the checkout, run `pip install ".[serve]"`.'
        ) from None

    hosts = [host_of(name) for name in allow_host or ()]
    if not all(hosts) or any("*" in name for name in hosts):
        raise typer.BadParameter("give one name, such as example.com", param_hint="--allow-host")
    access = Access.from_environment(filter(None, [*hosts, host_of(host)]))
    with open_store(db, keep_names=keep_names) as store:
        names = found_names(names_from, store)
        pages = Pages(store, names, found_goals(store.privacy), limits)
        notifier = notifier_of(store, names)

        def started(url: str) -> None:
            tell(f"Collecting events at {url}/v1/events into {store}")
            if access.needs_key_to_send and not access.read_keys:
                tell(f"The pages stay closed until {READ_KEY} is set.")
            else:
                tell(f"Open {url}/ in a browser to see the store.")
            if not access.needs_key_to_send:
                tell("No write key is set, so only this machine can send events.")
            if notifier:
                tell(f"Problems are announced to {', '.join(r.name for r in notifier.receivers)}.")

        collector = Collector(
            store,
            access,
            limits,
            limits_loopback=not given.keys().isdisjoint(["events_per_minute", "bytes_per_day"]),
            is_short_only=short_only,
        )
        serving.serve(collector, pages, notifier, host, port, proxies, started)
    tell("Stopped.")
