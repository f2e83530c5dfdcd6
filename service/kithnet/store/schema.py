"""The store's numbered migrations. A released one is never edited: add the next."""

MIGRATIONS = (
    """
    CREATE TABLE devices (
        fingerprint TEXT PRIMARY KEY,
        label TEXT NOT NULL UNIQUE COLLATE NOCASE,
        certificate BLOB NOT NULL,
        mine INTEGER NOT NULL,
        paired_at REAL NOT NULL,
        addresses TEXT NOT NULL DEFAULT '[]',
        offers TEXT NOT NULL DEFAULT '{}'
    );
    CREATE TABLE projects (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        root TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        state TEXT NOT NULL CHECK (state IN ('seen', 'added', 'removed'))
    );
    -- caller: 'local', 'mine' or a fingerprint. origin: the caller's project, or '' for any.
    CREATE TABLE grants (
        project INTEGER NOT NULL REFERENCES projects,
        caller TEXT NOT NULL,
        origin TEXT NOT NULL,
        allow TEXT NOT NULL,
        expires_at REAL,
        afterwards TEXT,  -- What stays in force after that, if anything.
        PRIMARY KEY (project, caller, origin)
    );
    CREATE TRIGGER unpaired AFTER DELETE ON devices BEGIN
        DELETE FROM grants WHERE caller = old.fingerprint;
    END;
    CREATE TRIGGER removed AFTER UPDATE OF state ON projects WHEN new.state = 'removed' BEGIN
        DELETE FROM grants WHERE project = old.id OR (caller = 'local' AND origin = CAST(old.id AS TEXT));
    END;
    CREATE TABLE switches (name TEXT PRIMARY KEY);
    CREATE TABLE spending (
        day TEXT NOT NULL,
        account TEXT NOT NULL,
        usd REAL NOT NULL,
        PRIMARY KEY (day, account)
    );
    CREATE TABLE activity (
        id INTEGER PRIMARY KEY,
        at REAL NOT NULL,
        kind TEXT NOT NULL,
        caller TEXT NOT NULL,
        operation TEXT NOT NULL,
        project TEXT NOT NULL,
        detail TEXT NOT NULL,
        outcome TEXT NOT NULL,
        duration_ms REAL,
        cost_usd REAL
    )
    """,
    """
    -- project: 0 for a session outside any project.
    CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        project INTEGER NOT NULL,
        number INTEGER NOT NULL,
        name TEXT NOT NULL,
        summary TEXT NOT NULL,
        shim TEXT NOT NULL,
        process TEXT NOT NULL,
        conversation TEXT NOT NULL,
        given_name TEXT NOT NULL,
        seen_at REAL NOT NULL
    );
    -- device: a fingerprint, or '' for this one. reader: the session that has read it.
    CREATE TABLE mail (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL,
        box TEXT NOT NULL,
        box_id INTEGER NOT NULL,
        kind TEXT NOT NULL,
        device TEXT NOT NULL,
        origin TEXT,
        sender TEXT NOT NULL,
        author INTEGER,
        depth INTEGER NOT NULL,
        size INTEGER NOT NULL,
        at REAL NOT NULL,
        expires_at REAL NOT NULL,
        reader INTEGER,
        body TEXT NOT NULL,
        UNIQUE (id, device)
    );
    CREATE INDEX mail_by_reader ON mail (reader, seq);
    CREATE TABLE sent (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        session INTEGER NOT NULL,
        project INTEGER NOT NULL,
        device TEXT NOT NULL,
        recipient TEXT NOT NULL,
        summary TEXT NOT NULL,
        state TEXT NOT NULL,
        origin TEXT,
        operation TEXT,
        at REAL NOT NULL,
        arguments TEXT
    );
    CREATE INDEX sent_waiting ON sent (device, seq) WHERE state = 'waiting'
    """,
    """
    -- Who filed each task. Its text and status are in its file.
    CREATE TABLE tasks (
        project INTEGER NOT NULL REFERENCES projects,
        name TEXT NOT NULL,
        device TEXT NOT NULL,
        origin TEXT,
        requester TEXT NOT NULL,
        ref TEXT NOT NULL,
        author INTEGER,
        depth INTEGER NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (project, name)
    );
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL,
        at REAL NOT NULL,
        settled INTEGER NOT NULL,
        job TEXT NOT NULL,
        output TEXT NOT NULL DEFAULT '',
        diff TEXT NOT NULL DEFAULT ''
    );
    -- The allow list. caller: 'local' or a fingerprint.
    CREATE TABLE commands (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        project INTEGER NOT NULL REFERENCES projects,
        caller TEXT NOT NULL,
        origin TEXT NOT NULL,
        in_place INTEGER NOT NULL,
        command TEXT NOT NULL,
        UNIQUE (project, caller, origin, in_place, command)
    );
    CREATE TRIGGER commands_unpaired AFTER DELETE ON devices BEGIN
        DELETE FROM commands WHERE caller = old.fingerprint;
    END;
    CREATE TRIGGER commands_removed AFTER UPDATE OF state ON projects WHEN new.state = 'removed' BEGIN
        DELETE FROM commands WHERE project = old.id;
    END
    """,
    """
    -- tools: as the server last listed them; NULL until it has started.
    CREATE TABLE servers (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        launch TEXT NOT NULL,
        vault_key TEXT NOT NULL,
        origins TEXT NOT NULL,
        tools TEXT
    );
    -- caller and origin: as in grants. tools: NULL for all.
    CREATE TABLE server_grants (
        server TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
        caller TEXT NOT NULL,
        origin TEXT NOT NULL,
        tools TEXT,
        PRIMARY KEY (server, caller, origin)
    );
    CREATE TABLE server_offers (device TEXT PRIMARY KEY REFERENCES devices ON DELETE CASCADE, offered TEXT NOT NULL);
    -- server: a folded name. device: a fingerprint, or '' for this one.
    CREATE TABLE accepted_servers (
        server TEXT NOT NULL,
        device TEXT NOT NULL REFERENCES devices ON DELETE CASCADE,
        digests TEXT NOT NULL,
        PRIMARY KEY (server, device)
    );
    CREATE TABLE server_groups (server TEXT NOT NULL, device TEXT NOT NULL, PRIMARY KEY (server, device));
    CREATE TABLE pinned_tools (
        server TEXT NOT NULL,
        device TEXT NOT NULL,
        tool TEXT NOT NULL,
        PRIMARY KEY (server, device, tool)
    );
    CREATE TRIGGER servers_unpaired AFTER DELETE ON devices BEGIN
        DELETE FROM server_grants WHERE caller = old.fingerprint;
        DELETE FROM server_groups WHERE device = old.fingerprint;
        DELETE FROM pinned_tools WHERE device = old.fingerprint;
    END;
    CREATE TRIGGER servers_removed AFTER UPDATE OF state ON projects WHEN new.state = 'removed' BEGIN
        DELETE FROM server_grants WHERE caller = 'local' AND origin = CAST(old.id AS TEXT);
    END
    """,
    """
    -- At most one row: how the web is served, while it is on.
    CREATE TABLE web (plan TEXT NOT NULL);
    -- key: stands wherever a fingerprint would. client: the OAuth client that it signed in with.
    CREATE TABLE connectors (
        key TEXT PRIMARY KEY,
        label TEXT NOT NULL UNIQUE COLLATE NOCASE,
        session INTEGER NOT NULL,
        created_at REAL NOT NULL,
        client TEXT,
        returns_to TEXT,
        used_at REAL
    );
    -- registration: with a digest in place of the client's secret.
    CREATE TABLE web_clients (id TEXT PRIMARY KEY, registration TEXT NOT NULL, at REAL NOT NULL);
    -- resource: the URL that it is good for. It and expires_at are NULL for a token that the owner printed.
    CREATE TABLE web_tokens (
        digest TEXT PRIMARY KEY,
        connector TEXT NOT NULL REFERENCES connectors ON DELETE CASCADE,
        kind TEXT NOT NULL CHECK (kind IN ('access', 'refresh', 'spent')),
        resource TEXT,
        expires_at REAL
    );
    CREATE INDEX web_tokens_by_connector ON web_tokens (connector);
    CREATE TRIGGER connector_revoked AFTER DELETE ON connectors BEGIN
        DELETE FROM grants WHERE caller = old.key;
        DELETE FROM server_grants WHERE caller = old.key;
        DELETE FROM commands WHERE caller = old.key;
    END
    """,
    """
    -- answers: how many have come from a recipient that has no grant to message.
    ALTER TABLE sent ADD COLUMN answers INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX sent_by_session ON sent (session, seq) WHERE kind = 'message';
    CREATE INDEX sent_unconfirmed ON sent (summary) WHERE state = 'unconfirmed';
    CREATE INDEX jobs_by_time ON jobs (at);
    CREATE INDEX jobs_by_session ON jobs (session_id, at);
    CREATE INDEX jobs_unsettled ON jobs (at) WHERE NOT settled;
    CREATE INDEX jobs_with_texts ON jobs (at) WHERE output != '' OR diff != ''
    """,
)
