"""Every command and its function, timed beside a peer or a plain way. See docs/speed.md."""
