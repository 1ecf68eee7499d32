"""The pages and endpoints for rules on structured data, and the presets."""
