"""`kata next` and `kata done`: one short reply for each step, on top of the core's advance and submit."""
