"""Pure functions on scores, labels and words. Rates are fractions, not percentages."""
