"""How good an agent is: players, games between them, and mistakes."""
