"""The columns that every source of problems fills."""

from sqlalchemy import BigInteger, cast, null, select

from inference_events.store.steps import Column, Statement

COLUMNS = """kind severity code behavior_hash behavior_name model_hash location_hash location line
    message found_at game_hash game_name release culprit_hash culprit"""


def problem(*plain: Column, **renamed: Column) -> Statement:
    """The columns of a problem in their order, with null for those that are not given."""
    values = {"line": cast(null(), BigInteger)} | {item.name: item for item in plain} | renamed
    return select(*(values.get(name, null()).label(name) for name in COLUMNS.split()))
