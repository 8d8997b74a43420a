# shellcheck shell=bash
# Runs steps to the end, and adds up what Meson says of their suites.

log=$(mktemp)
trap 'rm -f "$log"' EXIT
passed=0 failed=0 skipped=0 failures=''

total() { awk -v label="^($1):" '$0 ~ label { sum += $NF } END { print sum + 0 }' "$log"; }

# A step that runs no suite counts as one test.
step() {
  echo "=== $*"
  local status=0 good bad
  "$@" 2>&1 | tee "$log" || status=$?
  good=$(total Ok)
  bad=$(total 'Fail|Timeout')
  if [ "$status" -ne 0 ] && [ "$bad" -eq 0 ]; then bad=1; fi
  if [ "$status" -eq 0 ] && [ "$good" -eq 0 ]; then good=1; fi
  if [ "$bad" -ne 0 ]; then failures+="=== Failed: $*"$'\n'"$(tail -n 60 "$log")"$'\n'; fi
  passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + $(total Skipped)))
}

# Repeats how each failed step ended, which later steps have scrolled away.
report() {
  printf %s "$failures"
  if [ "$skipped" -ne 0 ]; then echo "$skipped skipped, for backends that this processor lacks"; fi
  echo "$passed passed, $failed failed"
  [ "$failed" -eq 0 ]
}
