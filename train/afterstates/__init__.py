"""What self-play on afterstates needs beside its algorithm, which is `train.selfplay`."""
