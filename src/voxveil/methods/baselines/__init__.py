"""The methods of the literature, to compare with. None of them protects a speaker."""
