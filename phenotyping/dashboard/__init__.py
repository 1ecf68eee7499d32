"""The home page, the Models page and the `models` endpoint, each of which combines several features."""
