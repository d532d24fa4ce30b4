"""What operators do to many logs at once."""
