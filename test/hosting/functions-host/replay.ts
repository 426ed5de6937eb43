import { expect } from 'vitest';
import { playEpisode } from '../../../src/hosting/functions-host/episode.ts';
import { app } from '../../support/app.ts';

export const HISTORIES = new URL('histories/', import.meta.url);

/** Today's orchestrator must ask for just what each recorded generation did, and end it in the same way. */
export async function replay(generations) {
  expect(generations).not.toEqual([]);
  for (const [at, generation] of generations.entries()) {
    const { fresh, ending } = await playEpisode(generation, (invocation) => app.invoke(invocation, { client: '' }));
    const next = generations[at + 1];
    // A timer made and canceled in the last episode was never recorded.
    const unrecorded = fresh.filter(({ isCanceled }) => !isCanceled);
    expect(unrecorded, 'tasks that the history does not have').toEqual([]);
    expect(ending).toEqual(next ? { status: 'ContinuedAsNew', input: next.input } : { status: 'Completed' });
  }
}
