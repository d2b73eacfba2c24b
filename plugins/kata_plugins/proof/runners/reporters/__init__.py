"""Code that runs inside the project's own programs. It imports nothing of kata, and works on Python 3.8 and later."""
