"""What follows from a log for its readers: rows, views, stream updates and export lines. No I/O."""
