"""Whether a model works for players. See docs/health.md.

`setups` and `tallies` read the store, `statistics` judges, and the others each give an answer.
"""
