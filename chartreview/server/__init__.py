"""The web server, and the supervision of its child processes."""
