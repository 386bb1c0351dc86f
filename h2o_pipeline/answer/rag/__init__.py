"""Answers from the few passages that search finds: the way that most questions go."""
