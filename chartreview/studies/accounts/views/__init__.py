"""The pages on which users sign in and manage their own accounts."""
