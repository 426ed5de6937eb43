/** What the launcher writes of a node: that it starts, or how it failed. */
const REPORT = /^amlherd: node (.{1,200}) \(rank (\d+)\) (.{1,200})$/gm;

export interface FailedNode {
  /** Names the node and its log. */
  sentence: string;
  /** It left no status of its own, so the job's says nothing about the cause. */
  vanished: boolean;
}

/**
 * The node at fault, going by one node's log. `isBlamed` says that Azure's message names this log, and `logs` are the
 * names of all the job's logs.
 */
export function failedNode(log: string, isBlamed: boolean, logs: string[]): FailedNode | undefined {
  const [, name, rank, what] = [...log.matchAll(REPORT)].at(-1) ?? [];
  if (!what || (what === 'starts' && !isBlamed)) return undefined;
  const path = logOfRank(logs, Number(rank));
  return {
    sentence: `Node ${name} (rank ${rank}) ${what === 'starts' ? 'died' : what}.${path ? ` Its log is ${path}.` : ''}`,
    vanished: /^(starts|was lost|never joined)/.test(what),
  };
}

/** Which of a job's logs, in sorted order, is that of one process. */
export function logOfRank(logs: string[], rank: number): string | undefined {
  const own = logs.filter((each) => each.startsWith('user_logs/'));
  return own.find((each) => Number(/(\d+)\.txt$/.exec(each)?.[1]) === rank) ?? (rank === 0 ? own[0] : undefined);
}
