"""Measures millrace's speed against its peers, its memory, and what faults cost it."""
