"""The recipe for the networks of the methods dsr and xvector."""
