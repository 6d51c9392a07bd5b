"""Unity projects, read from their text assets with no engine installed."""
