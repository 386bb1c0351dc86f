"""Private chat with your own documents."""
