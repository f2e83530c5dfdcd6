"""Adding our entry to one file or taking it out, with the backup and the record that undo it."""

import contextlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from kithnet.clients import storage
from kithnet.clients.diff import unified_diff
from kithnet.clients.document import SERVER, Document
from kithnet.clients.entry import Entry
from kithnet.clients.ledger import Ledger, Record, digest
from kithnet.clients.locate import Target
from kithnet.clients.results import Action, Outcome, explain
from kithnet.clients.syntax import Malformed
from kithnet.errors import KithnetError, Unavailable
from kithnet.login.machine import Machine
from kithnet.paths import DEFAULT_FOLDER, Home
from kithnet.text import shown

ATTEMPTS = 3
_DEFAULTS: dict[str, Any] = {"type": "stdio", "args": []}


class _Edit(NamedTuple):
    """A file before and after; None is no file."""

    old: bytes | None
    document: Document
    new: bytes | None
    backup: Path | None


@dataclass(frozen=True)
class Editor:
    home: Home
    machine: Machine
    ledger: Ledger
    # For `add` only.
    dry_run: bool = False

    def add(self, target: Target, wanted: Entry) -> Outcome:
        def change(old: bytes | None, document: Document) -> bytes:
            existing = entry_in(document, target)
            if document.entry and document.entry.keys() & {"url", "serverUrl", "httpUrl"}:
                advice = "Remove or rename that entry, then try again."
                raise Malformed(f'the server "{SERVER}" is already a URL', advice, line=document.line())
            entry = wanted.replacing(existing, self.home)
            fields = entry.fields(typed=target.client.form.typed, launcher=target.launcher)
            if document.entry is not None:
                # Clients drop what is only the default when they rewrite their file.
                present = _DEFAULTS | document.entry
                fields = {name: value for name, value in fields.items() if value != present.get(name)}
            return document.with_fields(fields)

        missing_folders = sum(not os.path.lexists(folder) for folder in target.path.parents)
        try:
            edit = self._edit(target, change)
        except (KithnetError, OSError) as error:
            return _failure(target, error)
        if not self.dry_run:
            self.ledger.records[target.path] = self._record(target, edit, missing_folders)
        return self._outcome(target, edit, Action.ADDED if edit.document.entry is None else Action.UPDATED)

    def remove(self, target: Target) -> Outcome:
        record = self.ledger.records.get(target.path, Record(target.client.name))

        def change(old: bytes | None, document: Document) -> bytes | None:
            entry = entry_in(document, target)
            if old is None or entry is None or not entry.command or not entry.serves(self.home):
                return old
            return self._undone(target, record, old, document)

        try:
            # A broken file that we have nothing to do with must not make uninstalling fail.
            if target.path not in self.ledger.records and SERVER.encode() not in (storage.read(target.path) or b""):
                return Outcome(target.client.name, target.client.title, target.path, Action.UNCHANGED)
            edit = self._edit(target, change)
        except (KithnetError, OSError) as error:
            return _failure(target, error)
        self.ledger.records.pop(target.path, None)
        # Left behind, our own folders would pass for an installed client.
        with contextlib.suppress(OSError):
            for folder in target.path.parents[: record.made_folders]:
                folder.rmdir()
        return self._outcome(target, edit, Action.REMOVED)

    def confirm(self, target: Target) -> None:
        """Note that the file has our entry, so that its absence later is the user's doing."""
        record = self.ledger.records.get(target.path, Record(target.client.name))
        if record.overwriter is not None and record.overwriter != self._overwriter(target):
            record = replace(record, overwriter=None)
        self.ledger.records[target.path] = record

    def _undone(self, target: Target, record: Record, content: bytes, document: Document) -> bytes | None:
        """An entry that was taken from another instance goes back to it, unless that one has left since."""
        original = self.ledger.original(target.path, record)
        before = Document(original or b"", target.client.form)
        taken = entry_in(before, target)
        if taken is None or _still_wanted(taken, target):
            if digest(content) == record.written and (original is not None or record.original is None):
                return original
            if before.entry is not None:
                fields = _DEFAULTS | before.entry
                return document.with_fields({name: fields[name] for name in ("command", "args")})
        return document.without_entry(drop_empty_section=record.made_section)

    def _edit(self, target: Target, change: Callable[[bytes | None, Document], bytes | None]) -> _Edit:
        client, path = target.client, target.path
        needs_lock = client.locks and not self.dry_run and path.parent.exists()
        with storage.locked(path) if needs_lock else contextlib.nullcontext():
            for _ in range(ATTEMPTS):
                old = storage.read(path)
                document = Document(old or b"", client.form)
                new = change(old, document)
                if new == old or self.dry_run:
                    return _Edit(old, document, new, None)
                backup = None if old is None else self.ledger.back_up(client.name, path, old)
                if storage.swap(path, old, new):
                    return _Edit(old, document, new, backup)
        raise Unavailable(f"{shown(str(path))} keeps changing.", f"Quit {client.title}, then try again.")

    def _record(self, target: Target, edit: _Edit, made_folders: int) -> Record:
        record = self.ledger.records.get(target.path, Record(target.client.name))
        if edit.new == edit.old:
            return record
        written = digest(edit.new or b"")
        original, replaced = edit.backup.name if edit.backup else None, entry_in(edit.document, target)
        if replaced is None:
            record = Record(target.client.name, written, original, not edit.document.has_section, made_folders)
        elif replaced.command and not replaced.serves(self.home):
            record = replace(record, written=written, original=original)
        elif record.written == digest(edit.old or b""):
            record = replace(record, written=written)
        return replace(record, overwriter=self._overwriter(target))

    def _overwriter(self, target: Target) -> float | None:
        running = self.machine.processes() if target.client.overwriters else {}
        return min((running[name] for name in target.client.overwriters if name in running), default=None)

    def _outcome(self, target: Target, edit: _Edit, action: Action) -> Outcome:
        client = target.client
        if edit.new == edit.old:
            return Outcome(client.name, client.title, target.path, Action.UNCHANGED)
        restart = client.restart
        if self._overwriter(target) is not None:
            restart += " It may undo this change as it quits; if so, run the command again before opening it."
        diff = _diff(target, edit) if self.dry_run else ""
        return Outcome(client.name, client.title, target.path, action, restart, diff, edit.backup)


def entry_in(document: Document, target: Target) -> Entry | None:
    return None if document.entry is None else Entry.from_fields(document.entry, target.launcher)


def _still_wanted(entry: Entry, target: Target) -> bool:
    """Whether the instance that the entry leads to still counts the file as connected."""
    try:
        return target.path in Ledger(Home(entry.home or DEFAULT_FOLDER)).records
    except (KithnetError, OSError):
        return False


def _failure(target: Target, error: KithnetError | OSError) -> Outcome:
    client = target.client
    return Outcome(client.name, client.title, target.path, Action.FAILED, error=explain(error, target.path))


def _diff(target: Target, edit: _Edit) -> str:
    form = target.client.form
    public: list[Any] = [form.section, SERVER, "type", "stdio", "command", "args", *target.launcher]
    for document in (edit.document, Document(edit.new or b"", form)):
        if entry := entry_in(document, target):
            public += [entry.command, "--home", entry.home]
    return unified_diff(target.path, edit.old or b"", edit.new or b"", public=json.dumps(public, ensure_ascii=False))
