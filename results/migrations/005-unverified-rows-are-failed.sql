-- Schema version 5.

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
