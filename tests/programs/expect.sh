# Sourced by the scripts here. A script goes on after a failure, and ends with `finish`.
failures=0

complain() {
  printf 'FAILED: %s\n' "$1"
  failures=$((failures + 1))
}

# Usage: expect STATUS TEXT COMMAND... The command must exit so, and print the text on either stream.
expect() {
  local wanted=$1 text=$2 output status
  shift 2
  output=$("$@" 2>&1)
  status=$?
  [[ $status == "$wanted" && $output == *"$text"* ]] ||
    complain "$* should exit with $wanted and print '$text', but exits with $status and prints: $output"
}

finish() { exit $((failures > 0)); }
