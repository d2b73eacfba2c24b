"""`kata cycle import`, and the formats that it reads."""
