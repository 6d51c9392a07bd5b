"""Where a rejected event says that it comes from. Nothing else of it can be trusted to be read."""

from contextlib import suppress
from typing import Any

import msgspec

from inference_events.records.base import MAX_KEY_LENGTH, fold_key
from inference_events.records.errors import InputError
from inference_events.records.privacy import Privacy
from inference_events.records.rejection import Rejection
from inference_events.wire.fields import decode, read_field
from inference_events.wire.store_records import second_step

_split_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_UNREADABLE = InputError, msgspec.DecodeError, UnicodeDecodeError, RecursionError


def with_claims(rejection: Rejection, text: bytes, privacy: Privacy) -> Rejection:
    """Its game, release and platform, each only if a good event could have had that value."""
    try:
        fields = {fold_key(key): bytes(raw) for key, raw in _split_fields(text).items()}
    except _UNREADABLE:
        return rejection

    def stated(name: str) -> Any:
        with suppress(*_UNREADABLE):
            return (raw := fields.get(fold_key(name))) and read_field(name, raw, is_strict=True)
        return None

    game, game_hash = stated("game"), None
    if game:
        game_hash = privacy.hash(game)
    elif hashed := stated("game_hash"):
        with suppress(*_UNREADABLE):
            game_hash = second_step(decode(fields.get("hashkeyid", b"null")), privacy)(hashed)
    return rejection._replace(
        game_hash=game_hash,
        game=game if game and len(game) <= MAX_KEY_LENGTH else None,
        release=stated("release"),
        platform=stated("platform"),
    )
