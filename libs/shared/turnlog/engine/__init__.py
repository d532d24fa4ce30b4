"""The rules: which events follow from a command, and which jobs from a state. No I/O, clock or random ids."""
