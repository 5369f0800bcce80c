"""Boards as tables, their labels, and bitboards."""
