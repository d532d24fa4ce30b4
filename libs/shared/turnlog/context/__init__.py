"""What a call is shown: earlier turns, outputs and templates, fitted to a budget. No I/O."""
