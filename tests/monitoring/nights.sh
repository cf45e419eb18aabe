# shellcheck shell=bash
# What the tests of monitoring share. Takes the program from $1, and enters a scratch directory.
# shellcheck source=tests/fleet/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../fleet/checks.sh"
export RDMABENCH=$1 no_proxy=127.0.0.1
enter_scratch
listener=''
trap '[[ -z $listener ]] || kill "$listener"; rm -rf "$scratch"' EXIT

# Text that would do harm if it were taken for a label, a template, JSON, markup or a command.
# shellcheck disable=SC2016,SC2034
awkward='rack "1"} \ µ {{ 1 }} <!channel> & $(touch ran) `touch ran`'

# import_nights TESTBED FIRST LAST GBPS: a bandwidth and a latency cell for each of these days of
# January 1970, since promtool's clock starts there.
import_nights() {
  jq --null-input --compact-output --arg testbed "$1" --argjson first "$2" --argjson last "$3" --argjson gbps "$4" '
    range($first; $last + 1) as $day
    | {run: "night-\($day)", started: (($day - 1) * 86400 | todate), $testbed, op: "write", memory: "host",
       mtu: 4096, client: {link_rate: "400 Gb/s"}}
    + ({kind: "bw", size: 65536, bw_avg_gbps: ($gbps + $day % 3)}, {kind: "lat", size: 8, lat_avg_us: 2})' |
    "$RDMABENCH" import - >/dev/null
}
