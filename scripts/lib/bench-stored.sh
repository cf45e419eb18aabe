# shellcheck shell=bash disable=SC2154
# The sections of scripts/bench that work on logs and stored results.

# timed NAME COMMAND...: a row with the median of three times, and the most memory.
timed() {
  local name=$1 status
  shift
  rm -f times
  for _ in 1 2 3; do
    status=0
    [[ $2 != import ]] || rm -f "$RDMABENCH_DB"
    /usr/bin/time -q -a -o times -f '%e %M' "$@" >/dev/null 2>errors || status=$?
    ((status < 2)) || { cat errors >&2 && return 3; }
  done
  printf '| %s | %s | %s |\n' "$name" "$(cut -d' ' -f1 times | median)" "$(sort -gk2 times | awk 'END {printf "%.0f", $2 / 1024}')"
}

# made_up_log ROWS: 100 MB of tests with so many rows each; 23 are all sizes.
made_up_log() {
  awk -v rows="$1" 'BEGIN {
    srand(1); rule = sprintf("%87s\n", ""); gsub(/ /, "-", rule)
    for (test = 0; bytes < 1e8; ++test) {
      text = rule "                    RDMA_Write BW Test\n Dual-port       : OFF\t\tDevice         : mlx5_0\n"
      text = text sprintf(" Number of qps   : %d\t\tTransport type : IB\n", 2 ^ (test % 5))
      text = text " Connection type : RC\t\tUsing SRQ      : OFF\n TX depth        : 128\n CQ Moderation   : 100\n"
      text = text " Mtu             : 4096[B]\n Link type       : IB\n rdma_cm QPs\t : OFF\n" rule
      text = text sprintf(" local address: LID 0x01 QPN 0x0011 PSN 0x%x\n remote address: LID 0x02 QPN 0x0012 PSN 0x%x\n", test, test)
      text = text rule " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n"
      printf "%s", text; bytes += length(text)
      for (row = 0; row < rows && bytes < 1e8; ++row) {
        size = rows == 23 ? 2 ^ (row + 1) : 65536; gbps = 90 + rand()
        text = sprintf(" %-7d    5000           %-7.2f            %-7.2f\t\t   %.6f\n", size, gbps, gbps, gbps * 125 / size)
        printf "%s", text; bytes += length(text)
      }
    }
  }'
}

section_import() {
  local -x RDMABENCH_DB=import.db
  local shape
  heading "Importing 100 MB of logs" "Each test has" Seconds MB
  for shape in "1 one row" "23 all 23 sizes" "1e9 all the rows, as with --run_infinitely"; do
    made_up_log "${shape%% *}" >big.log
    timed "${shape#* }" "$rdmabench" import big.log
  done
}

# made_up_nights FIRST LAST: 1,000 cells a night with 2% of noise. A tenth of them drop by 10% on night
# 60, another tenth on night 600, and all of them by 5% on night 800.
made_up_nights() {
  awk -v first="$1" -v last="$2" 'BEGIN {
    srand(first); split("write read send write_imm", ops); split("host dmabuf", memories)
    for (night = first; night <= last; ++night) for (cell = 0; cell < 1000; ++cell) {
      size = 2 ^ (cell % 25 + 1); qps = 2 ^ (int(cell / 25) % 5); gpu = int(cell / 125) % 2
      level = size * qps / 40; limit = gpu ? 181 : 391; if (level > limit) level = limit
      level *= (night >= 60 && cell >= 900 ? 0.9 : 1) * (night >= 600 && cell < 100 ? 0.9 : 1) * (night >= 800 ? 0.95 : 1)
      noise = sqrt(-2 * log(1 - rand())) * cos(6.283185 * rand())
      printf "{\"run\":\"night-%d\",\"started\":\"%d-%02d-%02d\",\"testbed\":\"made-up\",\"op\":\"%s\",\"kind\":\"bw\",", \
        night, 2020 + night / 336, 1 + night % 336 / 28, 1 + night % 28, ops[1 + int(cell / 250)]
      printf "\"size\":%d,\"qps\":%d,\"memory\":\"%s\",\"client\":{\"firmware\":\"1.%d\"},\"samples\":[%.5g]}\n", \
        size, qps, memories[1 + gpu], (night >= 60) + (night >= 600) + (night >= 800), level * exp(0.02 * noise)
    }
  }'
}

section_scale() {
  local -x RDMABENCH_DB=scale.db
  local nights
  heading "Nights of 1,000 cells" Command Seconds MB
  for ((nights = 100; nights <= 1000; nights += 100)); do
    made_up_nights $((nights - 99)) "$nights" | "$rdmabench" import - >/dev/null
    ((nights == 100 || nights == 1000)) || continue
    timed "check, $nights nights" "$rdmabench" check
  done
  timed "history, 1000 nights" "$rdmabench" history
  timed "report, 1000 nights" "$rdmabench" report --out report
}

# many_rows ROWS CELLS [interleaved]: copies of the rows in real.jsonl, as runs of so many cells each.
many_rows() {
  awk -v rows="$1" -v cells="$2" -v interleaved="${3:-}" '{real[NR - 1] = $0} END {
    for (i = 0; i < rows; ++i) {
      run = interleaved ? i % (rows / cells) : int(i / cells)
      cell = interleaved ? int(i / (rows / cells)) : i % cells
      row = real[cell % NR]
      sub(/"size":[0-9]+/, "\"size\":" (cell + 1), row)
      sub(/"run_uid":"/, "&" run "-", row)
      print row
    }
  }' real.jsonl
}

# timed_merge NAME COMMAND...: imports what the command prints into a new copy.db. Prints a row with
# the time, and the most memory of the command and of the import.
timed_merge() {
  local name=$1
  shift
  rm -f copy.db
  /usr/bin/time -q -o source.time -f %M "$@" |
    /usr/bin/time -q -o import.time -f '%e %M' "$rdmabench" import - --db copy.db >/dev/null
  awk -v name="$name" -v source="$(<source.time)" \
    '{printf "| %s | %.1f | %.0f | %.0f |\n", name, $1, source / 1024, $2 / 1024}' import.time
}

section_merge() {
  local rows cells format
  # Real rows, with their environments, five repetitions each, and histograms in half of them.
  echo '{"matrix": {"connect": "verbs", "op": ["write", "read"], "kind": ["bw", "lat"]},
         "run": {"repetitions": 5, "warmup": "5ms", "duration": "20ms"}}' >real.json
  nic='' on_emulator "$rdmabench" run real.json --db real.db --format jsonl >real.jsonl 2>run.log ||
    { cat run.log >&2 && return 3; }
  heading "export | import -" Rows Seconds "export (MB)" "import (MB)"
  for rows in 10000 100000; do
    many_rows "$rows" 1000 interleaved >interleaved.jsonl
    timed_merge "$rows in runs of 1000, interleaved, from cat" cat interleaved.jsonl
    rm interleaved.jsonl
    mv copy.db source.db
    for format in jsonl json; do
      timed_merge "$rows in runs of 1000, as $format" "$rdmabench" export --db source.db --format "$format"
    done
    for cells in 1 2000 "$rows"; do # 2,000 is the most for which import fills the gate's cache
      rm source.db
      many_rows "$rows" "$cells" | "$rdmabench" import - --db source.db >/dev/null
      timed_merge "$rows in runs of $cells" "$rdmabench" export --db source.db
    done
  done
}
