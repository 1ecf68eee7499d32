"""Shows how a pending upload would be read, so that an admin can correct that before it is imported."""
