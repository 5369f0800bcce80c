"""Value iteration on afterstates: the part that one player and two share, and what two need."""
