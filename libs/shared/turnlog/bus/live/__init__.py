"""Messages that may be lost: live text, notices and workers' presence."""
