import type { Ending, Job } from './job.ts';
import { artifactsOf } from './locations.ts';
import type { Service } from './service.ts';

/** Ends a job, leaving among its artifacts the logs of whichever part of Azure failed. */
export function endJob({ blobs, records }: Service, job: Job, ending: Ending): void {
  const logs = typeof ending === 'string' ? {} : (ending.logs ?? {});
  for (const [name, text] of Object.entries(logs)) blobs.write(`${artifactsOf(job.name)}/${name}`, [Buffer.from(text)]);
  records.end(job, ending);
}
