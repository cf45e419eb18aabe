-- Schema version 4.

-- These find the latest run, a fleet sweep's pairs and the latest sweep, however many runs there are.
CREATE INDEX runs_by_start ON runs (started);
CREATE INDEX runs_by_fleet
ON runs (iif(json_valid(tags), json_extract(tags, '$.fleet'), NULL), started)
WHERE iif(json_valid(tags), json_extract(tags, '$.fleet'), NULL) IS NOT NULL;
CREATE INDEX fleet_runs_by_start ON runs (started)
WHERE iif(json_valid(tags), json_extract(tags, '$.fleet'), NULL) IS NOT NULL;

-- A cache for the view `results`: each bandwidth cell's lowest ceiling, as the program derives it.
CREATE TABLE ceilings (
  cell_id  INTEGER PRIMARY KEY REFERENCES cells (id) ON DELETE CASCADE,
  gbps     REAL NOT NULL
);

-- The runs whose ceilings the program has yet to derive.
CREATE TABLE stale_ceilings (
  run_id   INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO stale_ceilings SELECT id FROM runs;

CREATE TRIGGER ceilings_outdated AFTER UPDATE OF revision, source, client, server ON runs
WHEN NOT EXISTS (SELECT 1 FROM stale_ceilings WHERE run_id = new.id)
BEGIN INSERT INTO stale_ceilings VALUES (new.id); END;

DROP VIEW results;
CREATE VIEW results AS
SELECT coalesce(r.label, CAST(r.id AS TEXT)) AS run, r.started, r.testbed, r.source,
       iif(r.source = 'perftest' AND k.op IN ('fetch_add', 'cmp_swap'), 'atomic', k.op) AS op,
       k.kind, k.size, k.qps, k.threads, c.mtu, c.tos, k.sl,
       iif(k.client_memory = 'gpu', coalesce(json_extract(c.method, '$.client_memory'), 'gpu'),
           k.client_memory) AS client_memory,
       iif(k.server_memory = 'gpu', coalesce(json_extract(c.method, '$.server_memory'), 'gpu'),
           k.server_memory) AS server_memory,
       iif(c.connect_unset, coalesce(json_extract(c.method, '$.client_connect'), k.connect),
           k.connect) AS connect,
       k.transport, k.bidirectional,
       k.tx_depth, k.post_list, k.cq_mod, k.inline, k.srq, k.relaxed_ordering, k.hugepages,
       k."immediate", k.outstanding,
       k.mtu AS requested_mtu, k.tos AS requested_tos, c.sl AS effective_sl,
       iif(k.op IN ('fetch_add', 'cmp_swap'), k.op, NULL) AS atomic_type, c.mtu_confirmed,
       c.status, c.reason, c.verified, c.settled, c.pending, c.accepted,
       c.bw_avg_gbps, c.msg_rate_mpps, c.bw_peak_gbps,
       c.lat_avg_us, c.lat_min_us, c.lat_median_us, c.lat_p99_us, c.lat_p999_us, c.lat_max_us,
       c.loss_pct, c.slowest_qp, c.fastest_qp, c.slowest_slice, c.fastest_slice,
       c.client_cpu_user_pct, c.client_cpu_system_pct,
       c.server_cpu_user_pct, c.server_cpu_system_pct, c.ci95_pct,
       coalesce(json_extract(r.client, '$.device_kind'), json_extract(r.server, '$.device_kind'))
         AS device_kind,
       r.id AS run_id, c.id AS cell_id, c.configuration_id, k.unknown_axes,
       k.ece, c.tos_confirmed, c.sl_confirmed,
       k.client_memory AS requested_client_memory, k.server_memory AS requested_server_memory,
       iif(c.connect_unset, NULL, k.connect) AS requested_connect,
       json_extract(r.client, '$.firmware') AS client_firmware,
       json_extract(r.server, '$.firmware') AS server_firmware,
       json_extract(r.client, '$.driver') AS client_driver,
       json_extract(r.server, '$.driver') AS server_driver,
       r.tags,
       (SELECT 100 * c.bw_avg_gbps / gbps FROM ceilings WHERE cell_id = c.id) AS ceiling_pct
FROM cells c
JOIN runs r ON r.id = c.run_id
JOIN configurations k ON k.id = c.configuration_id;

-- Earlier releases imported a row that says "verified": false as ok. It becomes what the importer
-- makes of it now: a failed cell that keeps its repetitions, with its figures in the extra field
-- `unverified_figures`.
--
-- `quote` prints every digit of a number, and `json_patch` drops the members that are null. The
-- values in `extra` are JSON text, and `|| ''` makes the object text.
UPDATE cells
SET extra = json_insert(extra, '$.unverified_figures', json_patch('{}', json_object(
      'bw_avg_gbps', json(lower(quote(bw_avg_gbps))),
      'msg_rate_mpps', json(lower(quote(msg_rate_mpps))),
      'bw_peak_gbps', json(lower(quote(bw_peak_gbps))),
      'lat_avg_us', json(lower(quote(lat_avg_us))),
      'lat_min_us', json(lower(quote(lat_min_us))),
      'lat_median_us', json(lower(quote(lat_median_us))),
      'lat_p99_us', json(lower(quote(lat_p99_us))),
      'lat_p999_us', json(lower(quote(lat_p999_us))),
      'lat_max_us', json(lower(quote(lat_max_us))),
      'loss_pct', json(lower(quote(loss_pct))),
      'slowest_qp', json(lower(quote(slowest_qp))),
      'fastest_qp', json(lower(quote(fastest_qp))),
      'slowest_slice', json(lower(quote(slowest_slice))),
      'fastest_slice', json(lower(quote(fastest_slice))),
      'client_cpu_user_pct', json(lower(quote(client_cpu_user_pct))),
      'client_cpu_system_pct', json(lower(quote(client_cpu_system_pct))),
      'server_cpu_user_pct', json(lower(quote(server_cpu_user_pct))),
      'server_cpu_system_pct', json(lower(quote(server_cpu_system_pct))))) || ''),
    status = 'failed',
    pending = 0,
    reason = 'the data did not arrive intact: the imported row says "verified": false'
             || coalesce('. It adds: ' || reason, ''),
    fault_end = NULL, fault_phase = 'verification', fault_code = 'data_mismatch',
    fault_peer_code = 'other',
    bw_avg_gbps = NULL, msg_rate_mpps = NULL, bw_peak_gbps = NULL, lat_avg_us = NULL,
    lat_min_us = NULL, lat_median_us = NULL, lat_p99_us = NULL, lat_p999_us = NULL,
    lat_max_us = NULL, loss_pct = NULL, slowest_qp = NULL, fastest_qp = NULL, slowest_slice = NULL,
    fastest_slice = NULL, client_cpu_user_pct = NULL, client_cpu_system_pct = NULL,
    server_cpu_user_pct = NULL, server_cpu_system_pct = NULL, ci95_pct = NULL, typical = NULL,
    typical_p99 = NULL
WHERE status = 'ok' AND verified = 0;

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
