"""The built-in games as plain data, for programs in other languages. docs/format.md defines it.

Each module has the same four functions:

    rules(game)               the cells, the moves and the wins
    inputs(game, observe)     which of a network's inputs each piece sets
    to_text(game, positions)  a batch of positions, each as a string with a symbol for each cell
    from_keys(game, keys)     the positions that a table's keys stand for
"""
