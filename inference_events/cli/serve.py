"""`serve`."""

from typing import Annotated

import typer

from inference_events.cli.options import DbOption, KeepNamesOption, open_store, parse_pairs, usage
from inference_events.cli.render import tell
from inference_events.errors import InferenceEventsError


def serve(
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="Any other than loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes a free one.")
    ] = 8000,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=NUMBER", help="Change a limit, as new_games=5. Repeatable."),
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
        typer.Option("--short-only", help="Take only short events, which is all that games send."),
    ] = False,
    keep_names: KeepNamesOption = None,
    db: DbOption = None,
) -> None:
    """Collect live events over HTTP, until Ctrl-C or SIGTERM.

    Senders need the key in $INFERENCE_EVENTS_WRITE_KEY, and /metrics the one in
    $INFERENCE_EVENTS_READ_KEY.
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
        from inference_events.server.collector import Collector
    except ModuleNotFoundError as error:
        raise InferenceEventsError(
            f"`serve` needs {error.name}, which is in the extra inference-events[serve]. "
            'In the checkout, run `pip install ".[serve]"`.'
        ) from None

    access = Access.from_environment()
    with open_store(db, keep_names=keep_names) as store:

        def started(url: str) -> None:
            tell(f"Collecting events at {url}/v1/events into {store}")
            if not access.write_keys:
                tell("No write key is set, so only this machine can send events.")

        collector = Collector(
            store,
            access,
            limits,
            limits_loopback="events_per_minute" in given,
            is_short_only=short_only,
        )
        serving.serve(collector, host, port, proxies, started)
    tell("Stopped.")
