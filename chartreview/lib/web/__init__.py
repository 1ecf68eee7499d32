"""Forms, middleware and template tags that pages share."""
