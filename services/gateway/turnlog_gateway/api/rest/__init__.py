"""turnlog's own API."""
