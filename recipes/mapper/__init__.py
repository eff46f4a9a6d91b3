"""Train the mapper of the `neural` method. docs/model-card.md describes the result."""
