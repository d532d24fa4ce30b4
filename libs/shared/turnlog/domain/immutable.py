"""Data that is replaced, never changed."""

import msgspec


class Value(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Defaults are not stored, so changing the default of a stored field changes the meaning of old logs."""
