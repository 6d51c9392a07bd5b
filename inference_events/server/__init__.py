"""The collector. `app.py` shows the way of a request, and `serving.py` runs it."""
