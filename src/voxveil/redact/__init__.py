"""Find the secrets in what is said."""
