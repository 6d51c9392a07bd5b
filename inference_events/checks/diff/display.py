"""A diff as people read it."""

from collections.abc import Mapping
from typing import Any

NO_RUN = "in no stored run"
RELATIONS = {
    "same-model": "Same model: B has A's network and weights.",
    "same-weights": "Same weights: B has A's weights, in a graph that is written differently.",
    "derived": "Derived: one is a quantized, half-precision or converted copy of the other.",
    "retrained": "Retrained: B has A's network, with other weights.",
    "another-network": "Another network: B is built differently from A.",
    "unknown": "Unknown: the hashes cannot tell whether these are the same model.",
}
ANSWERS = {
    True: "B can replace A without changing the agent.",
    False: "B cannot replace A without changing the agent.",
    None: "It is unknown whether B can replace A without changing the agent.",
}


def relation_text(result: Mapping[str, Any]) -> str:
    """The verdict, and for `derived` its direction."""
    if "original" not in result:
        return RELATIONS[result["verdict"]]
    original, copy = ("A", "B") if result["original"] == "a" else ("B", "A")
    return f"Derived: {copy} is a quantized, half-precision or converted copy of {original}."


def percent(share: float) -> str:
    """One decision in thousands must not look like none."""
    return f"{share * 100:.3g}%"


def as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)).replace("None", "?") or "none"
    return f"{value:,}" if isinstance(value, int) else "none" if value is None else str(value)
