"""Outlines of source files: what is defined, where, and inside what."""
