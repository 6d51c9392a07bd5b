"""The reports as web pages. `site.py` shows the way from an address to its page."""
