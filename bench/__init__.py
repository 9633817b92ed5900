"""Measures millrace's speed against its peers, and its memory against its promise."""
