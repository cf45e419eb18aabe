
-- The gate's state after the runs that `prune` has removed from a testbed. Unlike gate_states, it
-- cannot be worked out again.
CREATE TABLE gate_origins (
  testbed       TEXT PRIMARY KEY,
  last_run_id   INTEGER NOT NULL,  -- of the newest run that was removed
  last_started  TEXT NOT NULL,
  state         TEXT NOT NULL      -- JSON
);

-- The gate's state holds the runs' names and environments too, so its cache depends on them.
CREATE TRIGGER run_changed AFTER UPDATE OF label, started, tags, client, server ON runs
BEGIN UPDATE runs SET revision = revision + 1 WHERE id = new.id; END;

-- Deleting a run looks for its rows here.
CREATE INDEX logged_tests_by_run ON logged_tests (run_id);
