# Build it from the top of the repository: docker build -f deploy/Dockerfile .
FROM python:3.11-slim-bookworm

# git is for `check`, and the rest for backup.sh.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git postgresql-client rclone sqlite3 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/src/inference-events
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY inference_events inference_events
RUN pip install --no-cache-dir ".[serve,archive,notify]"
COPY deploy/backup.sh /usr/local/bin/

RUN useradd --uid 10001 --create-home --home-dir /var/lib/inference-events inference-events
USER 10001
WORKDIR /var/lib/inference-events

EXPOSE 8000
# On this address `serve` refuses to start without a key.
CMD ["inference-events", "serve", "--host", "0.0.0.0"]
