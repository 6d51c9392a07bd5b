"""A diff as people read it."""

RELATIONS = {
    "same-model": "Same model: B has A's network and weights.",
    "retrained": "Retrained: B has A's network, with other weights.",
    "another-network": "Another network: B is built differently from A.",
    "unknown": "Unknown: the hashes cannot tell whether these are the same model.",
}
ANSWERS = {
    True: "B can replace A without changing the agent.",
    False: "B cannot replace A without changing the agent.",
    None: "It is unknown whether B can replace A without changing the agent.",
}


def as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)).replace("None", "?") or "none"
    return f"{value:,}" if isinstance(value, int) else "none" if value is None else str(value)
