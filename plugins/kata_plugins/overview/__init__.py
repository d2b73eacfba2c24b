"""The overview that `kata status` shows, which Python programs get from `project.status()`."""
