"""JSON Schemas in the plain form that every model server takes."""

from collections.abc import Mapping
from typing import Any

_NOTHING = {"type": "null"}


def compact(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Without titles, references or nulls. Raises `RecursionError` if it holds itself."""
    return _inlined(schema, schema.get("$defs", {}))


def _inlined(schema: Mapping[str, Any], named: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "$ref":
            plain = _inlined(named[value.rpartition("/")[2]], named) | plain
        elif key == "properties":
            plain[key] = {name: _inlined(each, named) for name, each in value.items()}
        elif key in ("anyOf", "oneOf", "allOf"):
            options = [_inlined(each, named) for each in value if each != _NOTHING]
            plain = (options[0] if len(options) == 1 else {key: options}) | plain
        elif key == "prefixItems":
            plain[key] = [_inlined(each, named) for each in value]
        elif key in ("items", "additionalProperties", "propertyNames") and isinstance(value, dict):
            plain[key] = _inlined(value, named)
        elif key == "const":
            plain["enum"] = [value]
        elif key not in ("title", "$defs", "discriminator") and value is not None:
            plain[key] = value
    return plain
