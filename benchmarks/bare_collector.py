"""A bare Starlette route that commits each request's raw JSON, and checks nothing.

Its arguments are the database, a port, and `request` or `event` for what a row holds. A row for an
event has that event's id as its key, which is the least that keeps a retry from doubling.
"""

import json
import sqlite3
import sys

import psycopg
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

db, port, row = sys.argv[1:]
if db.startswith("postgres"):
    connection, mark = psycopg.connect(db), "%s"
else:
    connection, mark = sqlite3.connect(db), "?"
    connection.execute("PRAGMA journal_mode = WAL")
connection.execute("CREATE TABLE requests (body text)")
connection.execute("CREATE TABLE events (id text PRIMARY KEY, body text)")
connection.commit()


async def collect(request):
    body = (await request.body()).decode()
    if row == "request":
        connection.execute(f"INSERT INTO requests VALUES ({mark})", [body])
    else:
        rows = [(json.loads(line)["event_id"], line) for line in body.splitlines()]
        insert = f"INSERT INTO events VALUES ({mark}, {mark}) ON CONFLICT DO NOTHING"
        connection.cursor().executemany(insert, rows)
    connection.commit()
    return JSONResponse({"stored": body.count("\n")})


app = Starlette(routes=[Route("/v1/events", collect, methods=["POST"])])
uvicorn.run(app, port=int(port), log_level="error", access_log=False)
