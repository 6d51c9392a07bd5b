"""`/openapi.json`."""

from typing import Any, get_args

import msgspec

from inference_events import __version__
from inference_events.records import Device, health
from inference_events.records.base import MAX_COUNT, MAX_KEY_LENGTH, MAX_TEXT_LENGTH
from inference_events.records.origins import USE
from inference_events.server.limits import Limits
from inference_events.wire.health import Summary
from inference_events.wire.receipt import PATH, Receipt

_Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/{name}"
_EXAMPLE = {"behavior": "Driver", "file_sha256": "9b" * 32, "game": "Kart", "release": "1.4"}
_REFUSALS = {
    "400": "The body holds no events, or the send time cannot be read. Nothing was stored.",
    "401": "The key is missing or wrong.",
    "408": "The request took too long to arrive.",
    "413": "The body is too large, or has too many events. Nothing was stored.",
    "429": "The client is too fast, or the queue is full. Send the same events again later.",
    "431": "The headers are too large.",
    "503": "The store is not available. Send the same events again later.",
}


def openapi(limits: Limits) -> _Json:
    (receipt,), schemas = msgspec.json.schema_components([Receipt], ref_template=_SCHEMAS)
    refusal = {"type": "object", "required": ["detail"], "properties": {"detail": _text()}}
    metrics = {"description": "For Prometheus.", "content": {"text/plain": {"schema": _text()}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "inference-events collector", "version": __version__},
        "paths": {
            PATH: {"post": _post(limits, receipt)},
            "/healthz": _get("Whether events can be stored", {"description": "They can."}, "503"),
            "/metrics": _get("This collector's counts", metrics, "401", security=[{"readKey": []}]),
        },
        "components": {
            "schemas": schemas | {"ShortEvent": _short_event(limits), "Refusal": refusal},
            "securitySchemes": {
                key: {"type": "http", "scheme": "bearer"}
                for key in ("writeKey", "recordKey", "readKey")
            },
        },
    }


def _post(limits: Limits, receipt: _Json) -> _Json:
    other = "With the record key, any other spelling of a log. Anything else is rejected alone."
    event = {"anyOf": [_named("ShortEvent"), {"type": "object", "description": other}]}
    items = {"anyOf": [_named("ShortEvent"), {"description": other}]}
    array = {"type": "array", "items": items, "maxItems": limits.request_events}
    sent_at = {
        "name": "Sent-At",
        "in": "header",
        "description": "The sender's clock at this try, by which live events' times are corrected.",
        "schema": _text(format="date-time"),
        "example": "2026-03-01T09:30:00Z",
    }
    committed = {"description": "Committed.", "content": {"application/json": {"schema": receipt}}}
    return {
        "summary": "Store events",
        "security": [{"writeKey": []}, {"recordKey": []}],
        "parameters": [sent_at],
        "requestBody": {
            "required": True,
            "description": f"Gzipped or not, and at most {limits.body_bytes:,} bytes either way.",
            "content": {
                "application/json": {"schema": {"anyOf": [event, array]}, "example": _EXAMPLE},
                "application/x-ndjson": {"schema": _text(description="One event on each line.")},
            },
        },
        "responses": {"200": committed} | {status: _refusal(status) for status in _REFUSALS},
    }


def _get(summary: str, success: _Json, refusal: str, **more: object) -> _Json:
    responses = {"200": success, refusal: _refusal(refusal)}
    return {"get": {"summary": summary, "responses": responses, **more}}


def _short_event(limits: Limits) -> _Json:
    name, tag = _text(minLength=1, maxLength=MAX_TEXT_LENGTH), _text(maxLength=MAX_KEY_LENGTH)
    sha256 = _text(pattern="^[0-9a-fA-F]{64}$")
    summary = msgspec.json.schema_components([Summary])[1]["Summary"]
    return {
        "type": "object",
        "anyOf": [{"required": ["behavior"]}, {"required": ["behavior_hash"]}],
        "oneOf": [
            {"properties": {"kind": {"const": USE}}, "required": ["file_sha256"]},
            _kind(health.SUMMARY, "file_sha256", **summary["properties"]),
            _kind(health.FAILURE, "reason", reason={"enum": get_args(health.FailureReason)}),
        ],
        "properties": {
            "kind": {"enum": [USE, health.SUMMARY, health.FAILURE]},
            "event_id": _text(format="uuid"),
            "occurred_at": _text(format="date-time"),
            **dict.fromkeys(("game", "behavior"), name),
            **dict.fromkeys(("game_hash", "behavior_hash", "file_sha256"), sha256),
            **dict.fromkeys(("release", "platform", "session_id"), tag),
            "agent_count": {"type": "integer", "minimum": 0, "maximum": MAX_COUNT},
            "inference_device": {"enum": get_args(Device)},
            "runtime": name,
            "labels": {
                "type": "object",
                "maxProperties": limits.labels,
                "additionalProperties": _text(maxLength=limits.label_length),
            },
        },
    }


def _kind(kind: str, needed: str, **own: _Json) -> _Json:
    return {
        "properties": {"kind": {"const": kind}, **own},
        "required": ["kind", "session_id", needed],
    }


def _refusal(status: str) -> _Json:
    content = {"application/json": {"schema": _named("Refusal")}}
    wait = {"description": "Seconds.", "required": True, "schema": {"type": "integer"}}
    headers = {"headers": {"Retry-After": wait}} if status in ("429", "503") else {}
    return {"description": _REFUSALS[status], "content": content} | headers


def _named(name: str) -> _Json:
    return {"$ref": _SCHEMAS.format(name=name)}


def _text(**more: object) -> _Json:
    return {"type": "string", **more}
