import { z } from 'zod';
import { Problem } from '../../core/base/problem.ts';
import { readReply } from '../transport/ask.ts';
import type { Connection } from '../transport/connection.ts';
import { asset } from './code-asset.ts';

/** A page of versions may be empty and still link to another. After this many empty pages, the listing is given up. */
const MAX_EMPTY_PAGES = 50;

const version = asset.extend({ properties: z.unknown().optional() });
const versionsPage = z.object({ value: z.array(version).nullish(), nextLink: z.string().nullish() });

/** Finds an asset's latest version. Latest means newest created, as it does to azure-ai-ml: versions are free text. */
export async function latestVersion(
  connection: Connection,
  collection: string,
  name: string,
): Promise<z.infer<typeof version> | undefined> {
  const url = `/${collection}/${encodeURIComponent(name)}/versions`;
  let reply = await connection.call({ url, query: { $orderBy: 'createdtime desc', $top: '1' } });
  for (let pages = 1; reply.status !== 404; pages++) {
    const { value, nextLink } = readReply(reply, versionsPage, `list the versions of ${name}`);
    if (value?.[0]) return value[0];
    if (!nextLink) break;
    if (pages === MAX_EMPTY_PAGES) {
      const message = `Azure's listing of the versions of ${name} goes on from page to page, and shows none.`;
      throw new Problem('unavailable', {
        code: 'server',
        message,
        remedy: `Name a version, as azureml:${name}:VERSION.`,
      });
    }
    reply = await connection.call({ url: nextLink });
  }
  return undefined;
}
