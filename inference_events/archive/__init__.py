"""Old events in an Iceberg table for each stream. See docs/archive.md.

Each commit to the table is a numbered *part*, and each row has the number of the part that brought
it. A row counts once the store's `last_part` has reached that number, which happens in the
transaction that deletes the event from the store. So every event counts in exactly one place.

A row also stops counting before its file is written anew: once the store's `pruned_before` has
passed it, or the store lists it as erased.

Only `access`, `queries`, `parsing` and `reach` can be imported without the extra.
"""
