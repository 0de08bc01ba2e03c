"""Fits from rows that arrive in batches, lie on disk or are spread over workers."""
