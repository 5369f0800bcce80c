"""The learners, the runner that trains them, and the ways to use what they learn."""
