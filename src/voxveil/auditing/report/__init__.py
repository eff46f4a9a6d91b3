"""What an audit tells its user: words, plots, a page and files."""
