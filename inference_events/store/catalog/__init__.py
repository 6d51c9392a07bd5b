"""What files prove: models, specs, games, releases and runs, and which files were read."""
