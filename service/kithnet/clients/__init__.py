"""Putting Kithnet's entry into the settings of AI clients, and taking it out again."""

from kithnet.clients.connection import connect, disconnect, pass_over, refresh, survey
from kithnet.clients.entry import Entry, snippet
from kithnet.clients.results import Action, Finding, Outcome, State
from kithnet.clients.table import NAMES

__all__ = [
    "NAMES",
    "Action",
    "Entry",
    "Finding",
    "Outcome",
    "State",
    "connect",
    "disconnect",
    "pass_over",
    "refresh",
    "snippet",
    "survey",
]
