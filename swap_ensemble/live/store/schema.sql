-- Every classification, once, in the order applied. It has a vote, a grade (then it is a look),
-- or else the reason why it is set aside.
CREATE TABLE classifications (
    position INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    workflow_id INTEGER,
    version TEXT,
    subject_id INTEGER NOT NULL,
    user_id INTEGER,
    session TEXT,
    created_at TEXT,
    annotations TEXT,  -- JSON, kept so that new settings can read it again. NULL from an export,
    -- and where an extract is not to be believed.
    vote INTEGER,
    reason TEXT,
    route TEXT NOT NULL,
    received_at REAL NOT NULL,
    grade TEXT
);
CREATE INDEX set_aside ON classifications (position, reason) WHERE reason IS NOT NULL;
CREATE INDEX looks ON classifications (position) WHERE grade IS NOT NULL;

-- The rest of the log: whatever was changed, and between which classifications. No row is altered.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    position INTEGER NOT NULL,  -- It follows the classification at this position.
    kind TEXT NOT NULL,  -- list, key, golds, skills, ban, unban, settings, undo, pool, withdrawal,
    -- or one of the budgets: budget (votes), looks or refinement
    summary TEXT NOT NULL,
    value TEXT NOT NULL,  -- JSON: the volunteers, the budget, the settings or the change undone.
    tables TEXT NOT NULL,  -- JSON: the digest of each table that it brought, by name.
    source TEXT NOT NULL,  -- command, flag (of `serve`) or service
    made_at REAL NOT NULL
);

-- The tables that changes brought, as Parquet. The first column holds the ids.
CREATE TABLE table_parts (digest TEXT, part INTEGER, data BLOB NOT NULL, PRIMARY KEY (digest, part));

-- A cache of the log's votes as Parquet, which loads many times faster than rows do.
CREATE TABLE blocks (last_position INTEGER PRIMARY KEY, n_votes INTEGER NOT NULL, data BLOB NOT NULL);

-- How many votes arrived in each minute since 1970.
CREATE TABLE traffic (minute INTEGER, route TEXT, votes INTEGER NOT NULL, PRIMARY KEY (minute, route)) WITHOUT ROWID;

-- Messages that are not classifications at all.
CREATE TABLE unreadable (
    digest BLOB NOT NULL UNIQUE,
    reason TEXT NOT NULL,
    route TEXT NOT NULL,
    received_at REAL NOT NULL,
    body BLOB NOT NULL
);

CREATE TABLE subjects (
    position INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    gold INTEGER,
    hard INTEGER NOT NULL,
    object_id TEXT,
    pooled INTEGER NOT NULL,  -- A bit for each pool that holds it, so that a queue may call on it:
    -- 1 for the shared pool, then 2, 4, ... for the sets in the note own_pools.
    unknown TEXT,  -- A value of the gold key that the settings do not list.
    image TEXT,
    updated_at TEXT NOT NULL,
    metadata TEXT  -- JSON, or NULL until it has been fetched.
);
CREATE INDEX undescribed ON subjects (id) WHERE metadata IS NULL;
CREATE INDEX of_unknown_kind ON subjects (unknown) WHERE unknown IS NOT NULL;

-- Subjects that have joined or left the pool since the log's last change of it.
CREATE TABLE pool_moves (subject_id INTEGER PRIMARY KEY);

-- What each opaque id in the subjects' metadata stands for.
CREATE TABLE upload_key (upload_id TEXT PRIMARY KEY, object_id TEXT NOT NULL, gold INTEGER, hard INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    subject_id INTEGER NOT NULL,
    action TEXT NOT NULL,  -- retire, unretire or promote
    reason TEXT NOT NULL,
    classification_id INTEGER,  -- The vote that caused it, or NULL for a change.
    decided_at REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'due',  -- due, sent, confirmed or cancelled
    checks INTEGER NOT NULL DEFAULT 0,
    next_try REAL NOT NULL DEFAULT 0
);
CREATE INDEX decisions_by_subject ON decisions (subject_id, action, state);
CREATE INDEX open_decisions ON decisions (next_try) WHERE state IN ('due', 'sent');

-- The score that Caesar last accepted for each subject.
CREATE TABLE reductions (subject_id INTEGER PRIMARY KEY, log_odds REAL NOT NULL);

-- Uploads that have begun and are not yet in the pool.
CREATE TABLE uploads (
    object_id TEXT PRIMARY KEY,
    marker TEXT NOT NULL,
    subject_id INTEGER,
    complete INTEGER NOT NULL DEFAULT 0
);

-- The settings in force, cursors and the latest status, as JSON.
CREATE TABLE notes (name TEXT PRIMARY KEY, value NOT NULL);
