"""All that a learner needs around its algorithm: devices, the host loop and the run folder."""
