"""What a cooldown finds in the record. Each module is a plugin of its own, and none imports another."""
