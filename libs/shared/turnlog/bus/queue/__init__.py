"""Messages that are kept until they are handled: turns, jobs and results."""
