"""The description of the NATS messages."""
