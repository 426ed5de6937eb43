// Makes a batch the first stage of a larger one, so that every fault and story is also tried on stages.

import { INHERITED } from '../../src/core/batch/stages.ts';

const OF_THE_WHOLE = [...INHERITED, 'name', 'group', 'concurrency', 'deadline', 'budget'];

/** `each` has a row for each item that succeeded, `gather` gets its manifest, and `apart` runs beside them all. */
export function inStages({ then: _, ...document }) {
  const keys = (isOfTheWhole) =>
    Object.fromEntries(Object.entries(document).filter(([key]) => OF_THE_WHOLE.includes(key) === isOfTheWhole));
  const job = (command) => ({ environment: 'azureml:env:1', compute: 'azureml:gpu', ...document.job, command });
  const reading = document.job?.outputs && {
    inputs: { data: { type: 'uri_folder', path: '${{params.from.outputs.out}}' } },
  };
  const ofTheBest = document.metric && {
    winner: { needs: ['first'], when: 'stages.first.best.metric < 50', job: job('fit ${{stages.first.best.job}}') },
  };
  return {
    ...keys(true),
    stages: {
      first: keys(false),
      each: { rows: { stage: 'first' }, allow_empty: true, job: { ...job('each'), ...reading } },
      gather: { job: job('gather ${{stages.each.manifest}}') },
      apart: { needs: [], job: job('apart') },
      ...ofTheBest,
    },
  };
}

/** What a command calls the items of a batch that may have been put in stages. */
export const itemNames = (isStaged, items) => (isStaged ? items?.map((item) => `first/${item}`) : items);
