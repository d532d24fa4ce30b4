"""The application service: all that a caller can do, whatever the route or format."""
