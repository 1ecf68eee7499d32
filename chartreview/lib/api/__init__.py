"""Request validation, schema declarations and policy classes for Django REST framework."""
