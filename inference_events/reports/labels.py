"""Counts split by label, for `usage --by label`. Events are read only where a setup cannot tell."""

from collections.abc import Sequence

from sqlalchemy import CTE, FromClause, case, func, or_, select, union, union_all

from inference_events.reports.selection import Selection
from inference_events.store import views
from inference_events.store.filters import Condition, setups_sharing
from inference_events.store.portable import CrossJoin, given
from inference_events.store.steps import Column, Statement, columns, position, step


def split(selection: Selection, counts: FromClause, keys: Sequence[str]) -> FromClause:
    """`counts` with the value of each key, or for an empty key with all labels as one text."""
    return _by_keys(selection, counts, keys) if all(keys) else _by_all(selection, counts)


def names(keys: Sequence[str]) -> list[str]:
    """The columns that `split` adds. A key is the user's text, and so cannot name one."""
    return [f"label_{number}" if number > 1 else "label" for number in range(1, len(keys) + 1)]


def _by_keys(selection: Selection, counts: FromClause, keys: Sequence[str]) -> FromClause:
    labels, own = views.setup_labels, views.setup_event_labels
    shared = step("shared", _values(labels, [labels.c.setup_id], keys))
    is_open = or_(*(selection.matching.c.setup_id.not_in(setups_sharing(key)) for key in keys))
    of_events = _values(own, [*_grain(own, counts), own.c.event_id], keys)
    events = of_events.where(_is_asked(selection, own, _varying(selection, is_open))).subquery(
        "own"
    )
    group = [*_grain(events, counts), *(events.c[name] for name in names(keys))]
    read = step("own_labels", select(*group, func.count().label("event_count")).group_by(*group))

    def as_shared(source: FromClause, count: Column) -> Statement:
        values = (shared.c[name] for name in names(keys))
        rows = select(*_grain(source, counts), *values, count)
        return rows.outerjoin_from(source, shared, shared.c.setup_id == source.c.setup_id)

    # An event with values of its own is first counted under its setup's, and then moved.
    return union_all(
        as_shared(counts, counts.c.event_count), select(read), as_shared(read, -read.c.event_count)
    ).subquery("labelled")


def _values(labels: FromClause, owner: list[Column], keys: Sequence[str]) -> Statement:
    """A row for each owner that has any of the keys, with a column for each key."""
    if len(keys) == 1:
        return select(*owner, labels.c.value.label("label")).where(labels.c.key == given(keys[0]))
    values = (
        func.max(case((labels.c.key == given(key), labels.c.value))).label(name)
        for key, name in zip(keys, names(keys), strict=True)
    )
    return select(*owner, *values).where(labels.c.key.in_(map(given, keys))).group_by(*owner)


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
