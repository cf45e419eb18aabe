#!/usr/bin/env bash
# scripts/lab as a tool: status, arguments, live output, no root, and no guest left behind.
set -euo pipefail
lab=$1
work=$(mktemp -d "${TMPDIR:-/tmp}/lab, test.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

await() {
  for _ in {1..900}; do
    "$@" && return
    sleep 0.1
  done
  fail "never true: $*"
}

no_guest() { ! pgrep -f "^qemu-system.*${work##*.}" >/dev/null; }

status=0
# shellcheck disable=SC2016 # the guest's shell expands these
"$lab" sh -c 'printf "%s|" "$NODE" "$@" | tee kept; echo oops >&2; exit 7' - 'a b' '$(c)' >out 2>err || status=$?
((status == 7)) || fail "exit status $status, not 7: $(<err)"
[[ $(<out) == "1|a b|\$(c)|" && $(<kept) == "$(<out)" ]] || fail "output was: $(<out)"
grep -q oops err || fail "standard error was lost"

# As an ordinary user, with a copy of the cached image, and ended as by Ctrl-C.
as_user=()
if ((EUID == 0)); then
  mkdir -p cache/rdmabench scripts
  cp -r "${XDG_CACHE_HOME:-$HOME/.cache}"/rdmabench/lab-* cache/rdmabench
  cp -r "$lab" "${lab%/*}/lib" scripts
  chown -R nobody .
  lab=$work/scripts/lab
  as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups env "XDG_CACHE_HOME=$work/cache")
fi
set -m
"${as_user[@]}" "$lab" --nodes 2 sh -c 'rdma link; sleep 600' >out 2>err &
await grep -q '^\[1\] link rxe0/1 state ACTIVE' out
await grep -q '^\[2\] link rxe0/1 state ACTIVE' out
! no_guest || fail "the test cannot see the guests"
! grep -q Making err || fail "the image was built again"
kill -INT -- "-$!"
status=0
wait $! || status=$?
((status == 130)) || fail "exit status $status after Ctrl-C"
await no_guest
