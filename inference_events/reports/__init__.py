"""Answers from the store: reports, and the pages and the dashboard that show them."""
