"""Finds the entry that answers a question, and how sure that is."""
