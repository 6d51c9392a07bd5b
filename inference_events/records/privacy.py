"""Names become hashes here, before anything else sees them."""

import hmac
import os
import re
from dataclasses import dataclass, field
from typing import Self

# ML-Agents 1.x, 2.0.0 and 2.1.0-exp.1 use the engine's `Hash128` instead, so theirs do not join.
_UNITY_KEY = b"unity.ml-agents"
_TEAM_SUFFIX = re.compile(r"\?team=\d+$")


def bare_behavior(name: str) -> str:
    """Drop the `?team=N` that trainers and demos add. Unity hashes the name without it."""
    return _TEAM_SUFFIX.sub("", name)


def _hmac(key: bytes, text: str) -> str:
    # A path that is not valid Unicode reaches Python with lone surrogates in it.
    return hmac.digest(key, text.encode("utf-8", "surrogatepass"), "sha256").hex()


@dataclass(frozen=True)
class Privacy:
    """How names are hashed, and whether the clear text is stored beside them."""

    hash_key: str | None = field(default=None, repr=False)
    keep_names: bool = False

    @classmethod
    def from_environment(cls, *, keep_names: bool = False) -> Self:
        setting = os.environ.get("INFERENCE_EVENTS_KEEP_NAMES", "").strip().lower()
        return cls(
            hash_key=os.environ.get("INFERENCE_EVENTS_HASH_KEY") or None,
            keep_names=keep_names or setting in {"1", "true", "yes", "on"},
        )

    @property
    def hash_key_id(self) -> str | None:
        """Tells one secret key from another without giving it away."""
        return self.rehash("inference-events hash key")[:16] if self.hash_key else None

    def hash(self, name: str) -> str:
        """Hash a path, or the name of a game, a behavior or a run."""
        return self.rehash(_hmac(_UNITY_KEY, name))

    def rehash(self, public_hash: str) -> str:
        """Apply the secret second step, if any, to a hash made under Unity's public key."""
        return _hmac(os.fsencode(self.hash_key), public_hash) if self.hash_key else public_hash
