"""Run any test command once, and read the result of each test from whichever runners it starts."""
