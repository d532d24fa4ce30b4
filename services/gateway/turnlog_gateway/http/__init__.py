"""What all routes share: limits on requests, errors, pages and event streams."""
