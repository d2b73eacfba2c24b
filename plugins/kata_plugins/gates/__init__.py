"""What gates check, and when one is raised."""
