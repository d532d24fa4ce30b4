"""Routes and their wire formats. They call the service, and hold no rules about turns."""
