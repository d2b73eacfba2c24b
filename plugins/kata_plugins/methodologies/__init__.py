"""Install a methodology, and remember the texts that it had then."""
