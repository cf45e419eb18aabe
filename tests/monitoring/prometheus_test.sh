#!/usr/bin/env bash
# `export --format prometheus` and the example alert rules, under Debian's promtool and node_exporter.
#
#   tests/monitoring/prometheus_test.sh RDMABENCH
# shellcheck source=tests/monitoring/nights.sh
source "$(dirname "${BASH_SOURCE[0]}")/nights.sh"
ensure_daemons
PATH=$daemons/usr/bin:$PATH
cp "$root/scripts/examples/prometheus-alerts.yml" .

import_nights good 1 11 380
import_nights stopped 1 9 380
import_nights "$awkward" 1 10 380
import_nights "$awkward" 11 11 190
"$RDMABENCH" export --format prometheus >nights.prom

# The series of the export, each scraped once an hour until the morning of the eleventh day.
series=$(jq --raw-input --null-input '[inputs | capture("^(?<series>[^#].*) (?<values>\\S+)$") | .values += "+0x250"]' nights.prom)
jq --null-input --argjson series "$series" --arg awkward "$awkward" '
  def alert($name; $alerts): {eval_time: "248h", alertname: $name, exp_alerts: $alerts};
  def firing($labels; $annotations): [{exp_labels: ($labels + {severity: "warning"}), exp_annotations: $annotations}];
  {rule_files: ["prometheus-alerts.yml"], evaluation_interval: "1h", tests: [
    {interval: "1h", input_series: $series, alert_rule_test: [
      alert("RdmaCheckFailed"; firing({testbed: $awkward}; {
        summary: "The nightly RDMA check failed on \($awkward)",
        description: "rdmabench_figure_fails == 1 lists the figures, and `rdmabench check` says why."})),
      alert("RdmaNightlyStopped"; firing({testbed: "stopped"}; {
        summary: "No RDMA run has started on stopped in the last 36 hours"})),
      alert("RdmaMetricsAbsent"; [])]},
    {interval: "1h", input_series: [], alert_rule_test: [
      alert("RdmaMetricsAbsent"; firing({}; {summary: "Prometheus gets no metrics from rdmabench"}))]}]}' >rules-test.yml
ends_with 0 promtool check rules prometheus-alerts.yml
ends_with 0 promtool test rules rules-test.yml

# Add a measured run, a row with every figure of each kind, unknown axes, and no testbed.
echo '{"run": {"repetitions": 2, "warmup": 0, "duration": "5ms"}, "expect": [{"metric": "bandwidth", "min": 0.001}],
       "matrix": {"connect": "verbs", "kind": ["bw", "lat"], "size": 64, "qps": 1}}' >scenario.json
LD_LIBRARY_PATH=${RDMABENCH%/*}/bench LD_PRELOAD=libmlx5_emulator.so ends_with 0 "$RDMABENCH" run scenario.json
"$RDMABENCH" export latest | jq --compact-output '
  del(.run_uid, .repetitions, .samples, .axes, .export_format) | .testbed = null
  | with_entries(if .key | test("_(gbps|us|pct|qp|slice)$") then .value //= 1 else . end)
  | ., .["odd \"name\"\n"] = true' | "$RDMABENCH" import - &>/dev/null

mkdir textfiles
"$RDMABENCH" export --format prometheus >textfiles/rdmabench.prom
for expected in 'stand_in="an emulated NIC"' unknown_axes= 'testbed=""' ^rdmabench_{loss,ceiling}_ratio ^rdmabench_bw_peak_bytes; do
  holds "the export" "$expected" "$(<textfiles/rdmabench.prom)"
done
ends_with 0 promtool check metrics <textfiles/rdmabench.prom
same "promtool's complaints" "" "$said"

# Unlike promtool, node_exporter refuses timestamps, and drops a series that is there twice.
prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
  --collector.textfile --collector.textfile.directory=textfiles 2>exporter.log &
listener=$!
eventually grep -q 'Listening on' exporter.log
scraped=$(curl --silent --fail "http://$(grep -oP 'Listening on" address=\K\S+' exporter.log)/metrics")
holds "the scrape" '^node_textfile_scrape_error 0$' "$scraped"
same "the series scraped" "$(grep -c ^rdmabench_ textfiles/rdmabench.prom)" "$(grep -c ^rdmabench_ <<<"$scraped")"
