"""`kata next` and `kata done`: one call for each step."""
