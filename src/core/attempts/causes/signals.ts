// Tells from a log line or an exit status that a signal killed a process.

const NAMES: Record<number, string> = {
  4: 'SIGILL: illegal instruction',
  7: 'SIGBUS: bus error',
  8: 'SIGFPE: floating point exception',
  9: 'SIGKILL, as when memory runs out',
  11: 'SIGSEGV: segmentation fault',
};

/** How shells, torchrun, DeepSpeed, mpirun, joblib and Python's own modules report a child's signal. */
const REPORT =
  /(?:exit ?code|return code|exit status)\s*[:=]?\s*-(\d+)|(?:exited on|terminated with|killed by|exit string:.*) signal (\d+)|(?:died with|terminated (?:with|by)|killed by|workers are).{0,24}?(SIG(?:KILL|SEGV|BUS|ILL|FPE))|^(?:.*: line \d+: +\d+ )?(Killed|Segmentation fault|Bus error|Illegal instruction|Floating point exception)(?=$| {2}| \(core)|: line \d+: +\d+ (Killed)/i;

/**
 * The death in words, if the signal is itself the reason. SIGABRT and SIGTERM are not: a program says why before it
 * aborts, and a launcher sends SIGTERM because another process has failed.
 */
function killedBy(signal: number): string | undefined {
  return NAMES[signal] && `A process was killed by signal ${signal} (${NAMES[signal]}).`;
}

/** A shell reports a signal as 128 more than its number, and Python as its negative, which a second exit wraps to 256 less. */
export function deathByStatus(exitCode = 0): string | undefined {
  return killedBy(-exitCode) ?? killedBy(exitCode - 128) ?? killedBy(256 - exitCode);
}

export function deathIn(line: string): string | undefined {
  const said = REPORT.exec(line)?.slice(1).find(Boolean)?.toLowerCase().replace('killed', 'sigkill');
  if (!said) return undefined;
  const [named] = Object.entries(NAMES).find(([, name]) => name.toLowerCase().includes(said)) ?? [];
  return killedBy(Number(named ?? said));
}
