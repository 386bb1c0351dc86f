"""Measures answers on a user's own documents."""
