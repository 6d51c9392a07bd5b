"""A value of a diff as people read it."""


def as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)).replace("None", "?") or "none"
    return f"{value:,}" if isinstance(value, int) else "none" if value is None else str(value)
