"""Outlines made in the test's own process, and the text that expectations are written in."""

from kithnet.code.outline.engine import extract
from kithnet.code.outline.languages import language_of


def outline(filename, source):
    return extract(language_of(filename), source)


def listing(found):
    return [f"{s.line}-{s.end_line}: {'  ' * s.depth}{s.kind} {s.name}{s.signature}" for s in found.symbols]
