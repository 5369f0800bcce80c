"""What a training command says and draws at its end."""
