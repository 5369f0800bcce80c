"""Ways to choose a move with an agent, beyond taking its best score."""
