"""Value iteration on afterstates: `learner.py` is what one player and two share."""
