import { stripVTControlCharacters } from 'node:util';
import { journalAddress, parseReports } from '../../core/packs/protocol.ts';
import type { JournalReading } from '../../core/packs/settle.ts';
import type { JobFiles } from '../results/job-files.ts';
import { isFailed } from '../transport/data-planes.ts';
import type { Failed } from '../transport/reply.ts';

const MAX_BYTES = 8 * 2 ** 20;

/** Reads what a pack's journal has gained since `from`, in one request. `hasEnded` is what was known of its job before. */
export async function readJournal(
  files: JobFiles,
  job: string,
  from: number,
  hasEnded: boolean,
): Promise<JournalReading | Failed> {
  const range = await files.range(journalAddress(job), from, MAX_BYTES);
  if (isFailed(range)) return range;
  const length = range.bytes.lastIndexOf('\n') + 1;
  const reports = parseReports(range.bytes.toString('utf8', 0, length));
  for (const report of reports) if (report.event === 'ended') report.log &&= stripVTControlCharacters(report.log);
  return { from, to: from + length, reports, isFinal: hasEnded && from + range.bytes.length >= range.size };
}
