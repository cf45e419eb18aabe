# shellcheck shell=sh
# What the Job and the CronJob run, in the results volume. The arguments are for `rdmabench fleet`.
# The status is the worst of its steps'.
worst=0

# As a container's first process, the shell must pass SIGTERM on itself.
step() {
  echo "+ $*" >&2
  "$@" &
  trap 'kill "$!"; wait "$!"; exit 143' TERM
  wait "$!"
  status=$?
  [ "$status" -le "$worst" ] || worst=$status
}

step rdmabench fleet --id "$SWEEP" "$@"
[ "$worst" -le 1 ] || exit "$worst"
step rdmabench report --out report
[ "$CHECK" != true ] || step rdmabench check --tag "fleet=$SWEEP"
[ "$KEEP" -eq 0 ] || step rdmabench prune --keep "$KEEP"
exit "$worst"
