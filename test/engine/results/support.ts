import { brief, byAttempt, world } from '../../support/world.ts';

export const LOSS = { name: 'loss', goal: 'minimize' };

/** A world in which `script` says what each item's job does. It is given the item's parameters as numbers. */
export function lab(script, options = {}) {
  const paramsOf = (variables) =>
    Object.fromEntries(
      Object.entries(variables)
        .filter(([name]) => name.startsWith('PARAM_'))
        .map(([name, value]) => [name.slice('PARAM_'.length).toLowerCase(), Number(value)]),
    );
  const place = world({ ...options, script: byAttempt((job) => script({ ...job, ...paramsOf(job.variables) })) });
  const ranked = async (batch, query = {}) =>
    (await place.herd.items(batch, { order: 'rank', limit: Infinity, ...query })).value;
  return { ...place, ranked };
}

export const briefLab = (script, options) => lab(brief(script), options);

export const numbers = (items) => items.map(({ item }) => item);
