# Alert rules for the metrics of `rdmabench export --format prometheus`. List this file under
# rule_files in prometheus.yml.
groups:
  - name: rdmabench
    rules:
      - alert: RdmaCheckFailed
        expr: rdmabench_check_passed == 0
        labels:
          severity: warning
        annotations:
          summary: The nightly RDMA check failed on {{ $labels.testbed }}
          description: rdmabench_figure_fails == 1 lists the figures, and `rdmabench check` says why.

      # A job that has stopped leaves its last file behind, and that may say "passed". The abs also
      # catches a run that is dated in the future, which would never grow old.
      - alert: RdmaNightlyStopped
        expr: abs(time() - rdmabench_run_start_timestamp_seconds) > 36 * 3600
        labels:
          severity: warning
        annotations:
          summary: No RDMA run has started on {{ $labels.testbed }} in the last 36 hours

      - alert: RdmaMetricsAbsent
        expr: absent(rdmabench_check_passed)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Prometheus gets no metrics from rdmabench
