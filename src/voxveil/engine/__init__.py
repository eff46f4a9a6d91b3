"""The engine that every method runs in: channels, chunks, seams and the leak guard."""
