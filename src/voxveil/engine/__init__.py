"""What every method runs in: channel groups, chunks, turns, voices and the leak guard."""
