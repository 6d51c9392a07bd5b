"""Counts split by label, for `usage --by label`. Events are read only where a setup cannot tell."""

from sqlalchemy import CTE, FromClause, func, null, select, union, union_all

from inference_events.reports.selection import Selection
from inference_events.reports.sql import Column, columns, position, step
from inference_events.store import views
from inference_events.store.filters import Condition, setups_sharing
from inference_events.store.portable import CrossJoin, given


def split(selection: Selection, counts: FromClause, key: str | None) -> FromClause:
    """`counts` with a `label`: the value of `key`, or without a key all labels as one text."""
    return _by_all(selection, counts) if key is None else _by_one(selection, counts, key)


def _by_one(selection: Selection, counts: FromClause, key: str) -> FromClause:
    labels, own = views.setup_labels, views.setup_event_labels
    shared = step(
        "shared", select(labels.c.setup_id, labels.c.value).where(labels.c.key == given(key))
    )
    is_open = selection.matching.c.setup_id.not_in(setups_sharing(key))
    group = [*_grain(own, counts), own.c.value]
    read = step(
        "own_labels",
        select(*group, func.count().label("event_count"))
        .where(own.c.key == given(key), _is_asked(selection, own, _varying(selection, is_open)))
        .group_by(*group),
    )
    # An event with a value of its own is first counted as having none, and then moved.
    return union_all(
        select(
            *_grain(counts, counts), shared.c.value.label("label"), counts.c.event_count
        ).outerjoin_from(counts, shared, shared.c.setup_id == counts.c.setup_id),
        select(*_grain(read, counts), read.c.value, read.c.event_count),
        select(*_grain(read, counts), null(), -read.c.event_count),
    ).subquery("labelled")


def _by_all(selection: Selection, counts: FromClause) -> FromClause:
    events, fixed, varying = views.setup_events, _fixed(selection), _varying(selection)
    group = [*_grain(events, counts), events.c.labels_json]
    sets = step(
        "label_sets",
        union_all(
            select(*_grain(counts, counts), fixed.c.labels_json, counts.c.event_count)
            .select_from(CrossJoin(counts, fixed))
            .where(fixed.c.setup_id == counts.c.setup_id),
            select(*group, func.count())
            .where(_is_asked(selection, events, varying))
            .group_by(*group),
        ),
    )
    texts = _texts(selection, fixed, varying)
    return (
        select(*_grain(sets, counts), texts.c.label, sets.c.event_count)
        .outerjoin_from(sets, texts, texts.c.labels_json == sets.c.labels_json)
        .subquery("labelled")
    )


def _texts(selection: Selection, fixed: CTE, varying: CTE) -> CTE:
    """Each set of labels as `a=1, b=2`.

    The databases share no function that joins texts, so this adds one label at a time.
    """
    shared, own = views.setup_labels, views.setup_event_labels
    pairs = union(
        select(fixed.c.labels_json, shared.c.key, shared.c.value)
        .select_from(CrossJoin(shared, fixed))
        .where(fixed.c.setup_id == shared.c.setup_id),
        select(own.c.labels_json, own.c.key, own.c.value).where(_is_asked(selection, own, varying)),
    ).subquery("pairs")
    numbered = step(
        "numbered",
        select(
            pairs.c.labels_json,
            (pairs.c.key + "=" + pairs.c.value).label("label"),
            position(pairs.c.labels_json, [pairs.c.key]),
        ),
    )
    joined = select(numbered).where(numbered.c.position == 1).cte("joined", recursive=True)
    joined = joined.union_all(
        select(
            joined.c.labels_json, joined.c.label + ", " + numbered.c.label, numbered.c.position
        ).where(
            numbered.c.labels_json == joined.c.labels_json,
            numbered.c.position == joined.c.position + 1,
        )
    )
    longest = select(joined.c.labels_json, func.max(joined.c.label).label("label"))
    return step("label_texts", longest.group_by(joined.c.labels_json))


def _grain(source: FromClause, counts: FromClause) -> list[Column]:
    """The columns of `source` that `counts` are counted by."""
    return columns(source, "day setup_id" if "day" in counts.c else "setup_id")


def _fixed(selection: Selection) -> CTE:
    setup = selection.matching.c
    return step("fixed", select(setup.setup_id, setup.labels_json).where(setup.labels_vary == 0))


def _varying(selection: Selection, *conditions: Condition) -> CTE:
    spans = select(*columns(selection.matching, "setup_id first_seen last_seen"))
    return step("varying_setups", spans.where(selection.matching.c.labels_vary != 0, *conditions))


def _is_asked(selection: Selection, events: FromClause, setups: CTE) -> Condition:
    return selection.filters.is_among(events.c, setups) & selection.filters.has_labels(events.c)
