"""What hopjax adds to the plain algorithms in `train.dqn` and `train.qtable`."""
