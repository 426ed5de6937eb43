# The local workspace runs a command ($2) in a shell ($1) beside this watchdog, which kills the whole tree once the
# lifeline (file 3) closes. $3 is the text of `descendant-groups.awk`.
# shellcheck shell=sh

{
  read -r _ <&3
  for group in $(ps -A -o pid= -o ppid= -o pgid= | awk -v job=$$ "$3") 0; do kill -s KILL -- "$group"; done
} >/dev/null 2>&1 &
$1 -c "$2" 3<&-
status=$?
{ kill -s KILL $!; wait; } 2>/dev/null
exit $status
