"""Kithnet's hub, shim and command line. Every shim imports this file, so it imports nothing."""

__version__ = "0.2.0"
