"""What a conversation is made of: events, and the state that they add up to. No I/O, clock or random ids."""
