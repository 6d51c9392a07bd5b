"""The catalog and the streams, in SQLite or Postgres. Only `sqlite/` and `postgres/` know which."""
