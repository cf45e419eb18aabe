-- Schema version 2.

-- Why a cell was skipped or failed, as names that code can test; `reason` keeps the sentence. All
-- four are null in a cell that has no fault, and in the rows of version 1. For those rows, the
-- program works them out from `reason`.
ALTER TABLE cells ADD COLUMN fault_end TEXT;
ALTER TABLE cells ADD COLUMN fault_phase TEXT;
ALTER TABLE cells ADD COLUMN fault_code TEXT;
ALTER TABLE cells ADD COLUMN fault_peer_code TEXT;

-- The axes of an imported row that the importing release did not know, as a JSON object; null if
-- there are none. The same text ends the configuration's identity.
ALTER TABLE configurations ADD COLUMN unknown_axes TEXT;

-- Version 1 kept an imported setting such as "odp": true in `extra`, so the cell shared the history
-- of the cell without it. Such cells move to configurations of their own. The two lists are the
-- importer's, so that rows from before and after the upgrade have one history.
CREATE TEMP TABLE imported_fields AS
SELECT c.id AS cell_id, c.configuration_id, f.key, f.value,
       CASE WHEN replace(f.key, '-', '_') IN (
                   'degraded', 'error', 'fail', 'failed', 'healthy', 'ok', 'pass', 'passed',
                   'regression', 'retried', 'slow', 'success', 'throttled', 'timed_out', 'valid')
              THEN 0
            WHEN replace(f.key, '-', '_') IN (
                   'background', 'burst_size', 'dc_streams', 'dscp', 'flow_label', 'mr_per_qp',
                   'num_sge', 'odp', 'rate_limit', 'recv_post_list', 'rx_depth', 'sge', 'together',
                   'use_cuda', 'use_cuda_dmabuf')
              THEN json_type(f.value) NOT IN ('null', 'array', 'object')
            ELSE f.value IN ('true', 'false')
       END AS is_axis
FROM cells c, json_each(c.extra) f
WHERE c.extra <> '{}' AND json_valid(c.extra);

CREATE TEMP TABLE flagged AS
SELECT cell_id, configuration_id,
       json_group_object(key, json(value)) FILTER (WHERE is_axis) AS flags,
       json_group_object(key, value) FILTER (WHERE NOT is_axis) AS other_fields
FROM imported_fields
GROUP BY cell_id
HAVING max(is_axis);
DROP TABLE imported_fields;

INSERT INTO configurations
SELECT DISTINCT NULL, ltrim(k.identity || ' ' || f.flags), k.op, k.kind, k.size, k.qps, k.threads,
       k.mtu, k.tos, k.sl, k.client_memory, k.server_memory, k.connect, k.transport,
       k.bidirectional, k.tx_depth, k.post_list, k.cq_mod, k.inline, k.srq, k.relaxed_ordering,
       k.hugepages, k."immediate", k.outstanding, f.flags
FROM flagged f
JOIN configurations k ON k.id = f.configuration_id;

UPDATE cells SET configuration_id = moved.id, extra = f.other_fields
FROM flagged f
JOIN configurations k ON k.id = f.configuration_id
JOIN configurations moved ON moved.identity = ltrim(k.identity || ' ' || f.flags)
WHERE cells.id = f.cell_id;
DROP TABLE flagged;

DROP VIEW results;
CREATE VIEW results AS
SELECT coalesce(r.label, CAST(r.id AS TEXT)) AS run, r.started, r.testbed, r.source,
       iif(r.source = 'perftest' AND k.op IN ('fetch_add', 'cmp_swap'), 'atomic', k.op) AS op,
       k.kind, k.size, k.qps, k.threads, c.mtu, c.tos, k.sl,
       k.client_memory, k.server_memory, k.connect, k.transport, k.bidirectional,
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
       r.id AS run_id, c.id AS cell_id, c.configuration_id, k.unknown_axes
FROM cells c
JOIN runs r ON r.id = c.run_id
JOIN configurations k ON k.id = c.configuration_id;
