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

const isOwn = (log: string): boolean => log.startsWith('user_logs/');
const rankIn = (log: string): number => Number(/(\d+)\.txt$/.exec(log)?.[1]);

/** Which of a job's logs, in sorted order, is that of one process. */
export function logOfRank(logs: string[], rank: number): string | undefined {
  const own = logs.filter(isOwn);
  return own.find((each) => rankIn(each) === rank) ?? (rank === 0 ? own[0] : undefined);
}

/** The processes that have a log of their own. None for a job with just one log. */
export const ranksOf = (logs: string[]): number[] =>
  [...new Set(logs.filter(isOwn).map(rankIn).filter(Number.isInteger))].sort((a, b) => a - b);

/** The rank that a failure's message names by a `FailedNode`'s sentence. Azure may blame the one that merely noticed. */
export function rankNamedIn(message = ''): number | undefined {
  const [, rank] = /\bNode .{1,200}? \(rank (\d+)\) /.exec(message) ?? [];
  return rank === undefined ? undefined : Number(rank);
}
