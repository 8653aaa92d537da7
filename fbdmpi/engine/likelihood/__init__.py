"""Pruning on the tree of each partition."""
