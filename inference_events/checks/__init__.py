"""Does a model fit its agent and its runtime? A check is a function and a line in `fit._CHECKS`."""
