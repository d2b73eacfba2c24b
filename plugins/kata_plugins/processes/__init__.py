"""Run other programs, keep what they print, and mask the secrets in it."""
