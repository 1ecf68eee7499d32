"""The home page and the Models page."""
