"""The project's SQLite file: what was found, what was computed, and where it belongs."""

import os
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.store.assignments import Assignments
from objatlas.store.ledger import Step
from objatlas.store.records import Assignment, Content, Entry, Findings, Sighting

CATALOGUE_NAME = "objatlas.sqlite"
FORMAT_VERSION = 1
# What os.fsdecode uses, which is slow to call for every row.
_NAMES = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()

# Paths are BLOBs, because a file's name need not be text.
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
CREATE TABLE hashes (path BLOB PRIMARY KEY, signature TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE shards (name TEXT PRIMARY KEY, encoding TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE entries (position INTEGER PRIMARY KEY, path BLOB NOT NULL, content BLOB, reason TEXT);
CREATE TABLE assignments (
    content BLOB PRIMARY KEY, category INTEGER NOT NULL, confidence REAL NOT NULL,
    map_row INTEGER NOT NULL, map_col INTEGER NOT NULL, original BLOB NOT NULL,
    joined_later INTEGER NOT NULL, oddness REAL NOT NULL, levels TEXT NOT NULL
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Only a project of objects has these.
_OBJECT_TABLES = (
    """CREATE TABLE IF NOT EXISTS pictures (
        content BLOB PRIMARY KEY, original BLOB NOT NULL, examined INTEGER NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS objects (
        picture BLOB NOT NULL, object BLOB NOT NULL, x1 NOT NULL, y1 NOT NULL, x2 NOT NULL,
        y2 NOT NULL, score REAL NOT NULL, path BLOB
    )""",
)
# Only a project that has been edited has this.
_EDITS_TABLE = """CREATE TABLE IF NOT EXISTS edits (
    number INTEGER PRIMARY KEY, kind TEXT NOT NULL, details TEXT NOT NULL,
    subjects BLOB NOT NULL, verdicts BLOB NOT NULL
)"""


class Catalogue:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def transaction(self) -> sqlite3.Connection:
        """All writes inside `with catalogue.transaction():` last, or none do."""
        return self._db

    def settings(self) -> dict[str, Any]:
        return dict(self._db.execute("SELECT name, value FROM settings"))

    def set(self, **settings: object) -> None:
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def hashes(self) -> Iterator[tuple[str, str, Content]]:
        """Each file's path, its signature when it was last read, and its content then."""
        rows = self._db.execute("SELECT path, signature, content FROM hashes")
        return ((path.decode(*_NAMES), signature, content) for path, signature, content in rows)

    def add_hashes(self, rows: Iterable[tuple[str, str, Content]]) -> None:
        encoded = ((os.fsencode(path), *rest) for path, *rest in rows)
        self._db.executemany("REPLACE INTO hashes VALUES (?, ?, ?)", encoded)

    def shards(self) -> list[tuple[str, str, int]]:
        return self._db.execute("SELECT name, encoding, checksum FROM shards").fetchall()

    def add_shard(self, name: str, encoding: str, checksum: int) -> None:
        self._db.execute("INSERT INTO shards VALUES (?, ?, ?)", (name, encoding, checksum))

    def drop_shard(self, name: str) -> None:
        self._db.execute("DELETE FROM shards WHERE name = ?", (name,))

    @in_bulk()
    def entries(self) -> list[Entry]:
        rows = self._db.execute("SELECT path, content, reason FROM entries ORDER BY position")
        return [Entry(path.decode(*_NAMES), content, reason) for path, content, reason in rows]

    def replace_entries(self, entries: Iterable[Entry]) -> None:
        self._db.execute("DELETE FROM entries")
        rows = ((i, os.fsencode(path), *rest) for i, (path, *rest) in enumerate(entries))
        self._db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?)", rows)

    def assignments(self) -> Assignments:
        query = """SELECT content, category, confidence, map_row, map_col,
            nullif(original, content), joined_later, oddness, levels FROM assignments"""
        return Assignments.of_rows(self._db.execute(query))

    def replace_assignments(self, assignments: Mapping[Content, Assignment]) -> None:
        self._db.execute("DELETE FROM assignments")
        # In the order of the key, its index is written once.
        rows = ((content, *assignments[content]) for content in sorted(assignments))
        self._db.executemany("INSERT INTO assignments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def steps(self, after: int = 0) -> list[Step]:
        if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'edits'").fetchone():
            return []
        rows = self._db.execute("SELECT * FROM edits WHERE number > ? ORDER BY number", (after,))
        return [Step(*rest) for _, *rest in rows]

    def add_step(self, step: Step) -> None:
        self._db.execute(_EDITS_TABLE)
        self._db.execute("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?)", step)

    def revision(self) -> int:
        """It changes with every run of discover, and differs between projects."""
        row = self._db.execute("SELECT value FROM settings WHERE name = 'revision'").fetchone()
        return row[0] if row else 0

    def findings(self) -> dict[Content, Findings]:
        seen: defaultdict[Content, list[Sighting]] = defaultdict(list)
        for picture, id, *box, score, path in self._db.execute(
            "SELECT * FROM objects ORDER BY rowid"
        ):
            seen[picture].append(Sighting(id, tuple(box), score, path and os.fsdecode(path)))
        rows = self._db.execute("SELECT * FROM pictures")
        return {
            c: Findings(original, tuple(seen[c]), bool(examined)) for c, original, examined in rows
        }

    def replace_findings(self, findings: Mapping[Content, Findings]) -> None:
        for statement in (*_OBJECT_TABLES, "DELETE FROM pictures", "DELETE FROM objects"):
            self._db.execute(statement)
        originals = (
            (content, found.original, found.examined) for content, found in findings.items()
        )
        self._db.executemany("INSERT INTO pictures VALUES (?, ?, ?)", originals)
        rows = (
            (content, id, *box, score, path and os.fsencode(path))
            for content, found in findings.items()
            for id, box, score, path in found.sightings
        )
        self._db.executemany("INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


@contextmanager
def open_catalogue(folder: Path, *, writing: bool = False) -> Iterator[Catalogue]:
    """A reader sees one state of the project for as long as it is open."""
    path = folder / CATALOGUE_NAME
    if not path.is_file():
        raise ObjatlasError(f"{folder} is not an objatlas project: make one with objatlas discover")
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            if not writing:
                connection.execute("BEGIN")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ObjatlasError(
                    f"{folder} has format version {version}, and this objatlas reads up to "
                    f"{FORMAT_VERSION}: upgrade objatlas"
                )
            if version == 0 and not writing:
                raise unfinished(folder)
            if version == 0:
                connection.executescript(_SCHEMA)
            yield Catalogue(connection)
    except sqlite3.DatabaseError as error:
        damaged = error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB")
        remedy = (
            "restore it from a backup, or discover into a new folder"
            if damaged
            else "check the disk's free space and permissions, then run the same command again"
        )
        raise ObjatlasError(f"cannot use {path} ({error}): {remedy}") from error


def unfinished(folder: Path) -> ObjatlasError:
    return ObjatlasError(f"{folder} has no result yet: run the same objatlas discover to finish it")
