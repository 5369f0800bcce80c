"""Function approximators, and the agent that one of them makes with its parameters."""
