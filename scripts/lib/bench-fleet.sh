# shellcheck shell=bash disable=SC2154
# The section of scripts/bench that finds one fleet sweep among many. It needs no device.

# made_up_sweeps FIRST LAST: a sweep for each night, of 64 nodes with 8 rails and 4 partners each,
# which is 1,024 pairs.
made_up_sweeps() {
  awk -v first="$1" -v last="$2" 'BEGIN {
    srand(first)
    for (night = first; night <= last; ++night) for (rail = 0; rail < 8; ++rail) for (pair = 0; pair < 128; ++pair) {
      client = pair % 64; server = (client + 1 + int(pair / 64)) % 64
      printf "{\"run\":\"night-%d\",\"started\":\"2020-%02d-%02d\",\"testbed\":\"n%d:%d->n%d:%d\",", \
        night, 1 + night / 28, 1 + night % 28, client, rail, server, rail
      printf "\"tags\":{\"fleet\":\"night-%d\",\"rail\":\"%d\"},\"client\":{\"host\":\"n%d\"},\"server\":{\"host\":\"n%d\"},", \
        night, rail, client, server
      printf "\"op\":\"write\",\"kind\":\"bw\",\"size\":65536,\"memory\":\"host\",\"samples\":[%.5g]}\n", 388 + 4 * rand()
    }
  }'
}

# `fleet` refuses an id that is taken before it starts any node, so this measures only the look-up.
# shellcheck disable=SC2016
refuse_taken_id='"$0" fleet fleet.json --hosts 127.0.0.1,127.0.0.2 --id night-1 2>&1 | grep -q "already has a fleet sweep" || exit 3'

section_fleet() {
  local -x RDMABENCH_DB=fleet.db
  local nights stored=0
  echo '{"matrix": {"size": "64K"}}' >fleet.json
  heading "Nightly sweeps of 64 nodes with 8 rails" Command Seconds MB
  for nights in 13 130; do
    made_up_sweeps $((stored + 1)) "$nights" | "$rdmabench" import - >/dev/null
    stored=$nights
    timed "fleet --show latest, $nights nights" "$rdmabench" fleet --show latest
    timed "fleet --show ID, $nights nights" "$rdmabench" fleet --show night-1
    timed "fleet --id ID, $nights nights" bash -c "$refuse_taken_id" "$rdmabench"
    timed "report --tag fleet=ID, $nights nights" "$rdmabench" report --tag fleet=night-1 --out report
  done
}
