# Prints, as arguments for `kill`, the process groups that descend from group `job`. `torchrun` starts such groups.

{ parent[$1] = $2; group[$1] = $3 }
END {
  for (pid in parent) if (group[pid] != job)
    for (up = pid; up > 1 && up in parent; up = parent[up]) if (group[up] == job) { print "-" group[pid]; break }
}
