"""What learners keep on the device: rollouts, replay and the hash table."""
