import { describe, expect, it } from 'vitest';
import { compare } from '../../src/cli/results/compare.ts';
import { chooseColumns, shortener } from '../../src/cli/show/columns.ts';
import { lengthOf } from '../../src/cli/show/text.ts';

/** Entries from pairs of parameters and an outcome, which is a state or the value of an item that succeeded. */
const entries = (...pairs) =>
  pairs.map(([params, outcome], item) =>
    typeof outcome === 'string'
      ? { item, params, state: outcome, metric: null }
      : { item, params, state: 'succeeded', metric: outcome },
  );
const byName = (outcomes, more = {}) => entries(...Object.entries(outcomes).map(([x, each]) => [{ x, ...more }, each]));
const changes = ({ rows }) => rows.map(({ params, change }) => `${params.x} ${change}`);

describe('a comparison', () => {
  it('joins by parameters whatever the order, and puts the worst news first', () => {
    const before = byName({ a: 1, b: 1, c: 1, d: 1, e: 1, f: 'failed', g: 'failed', h: 1, i: 1, j: 1 });
    const after = byName({ k: 1, j: null, i: 'active', g: 'failed', f: 2, e: 'failed', d: 1, c: 0.7, b: 3, a: 2 });
    const compared = compare(after, before, 'minimize');
    expect(changes(compared).join()).toBe(
      'e newly_failed,b worse,a worse,c better,f fixed,g still_failed,k new,h gone,j unknown,i unknown,d same',
    );
    expect(compared.rows[3]).toMatchObject({ item: 7, delta: -0.3, before: { item: 2, metric: 1 } });
    expect(compared.rows[7]).toMatchObject({ item: null, state: null, metric: null, before: { item: 7 } });
    expect(changes(compare(after, before, 'maximize')).slice(1, 3)).toEqual(['c worse', 'b better']);
  });

  it('leaves out of the join what differs throughout, and reports it', () => {
    const compared = compare(
      byName({ a: 2, b: 1 }, { model: 'v2' }),
      byName({ a: 1, b: 1 }, { model: 'v1' }),
      'maximize',
    );
    expect(changes(compared)).toEqual(['a better', 'b same']);
    expect(compared.settings).toEqual([{ name: 'model', before: 'v1', after: 'v2' }]);
  });

  it('pairs repeats in order, and keeps 1.10 apart from 1.1', () => {
    const before = entries([{ x: 'a' }, 1], [{ x: 'a' }, 5], [{ x: '1.1' }, 1]);
    const after = entries([{ x: 'a' }, 1], [{ x: 'a' }, 5], [{ x: '1.10' }, 1]);
    expect(changes(compare(after, before, 'maximize'))).toEqual(['1.10 new', '1.1 gone', 'a same', 'a same']);
  });

  it('takes no value of a stopped item for a result', () => {
    const stopped = [{ item: 0, params: {}, state: 'stopped', metric: 9 }];
    expect(compare(stopped, entries([{}, 1]), 'maximize').rows).toMatchObject([{ change: 'unknown', delta: null }]);
  });

  it('refuses to guess between items that have no parameters', () => {
    expect(() => compare(entries([{}, 1], [{}, 2]), entries([{}, 1]), 'maximize')).toThrow('no parameters');
  });
});

describe('columns', () => {
  it.each([
    ['at the end', (n) => `azureml://datastores/lake/paths/sales/2026/${n}.csv`],
    ['in the middle', (n) => `azureml://datastores/lake/paths/${n}/${'deep/'.repeat(20)}sales.csv`],
    ['at the start', (n) => `${n}${'語'.repeat(40)}`],
  ])('keep long values apart that differ %s', (_, valueFor) => {
    const values = ['short', ...[1, 2, 30].map(valueFor)];
    const short = values.map(shortener(values, 32));
    expect(short[0]).toBe('short');
    expect(new Set(short).size).toBe(4);
    expect(Math.max(...short.map(lengthOf))).toBeLessThanOrEqual(32);
  });

  it('are chosen by their exact heading before one in another case', () => {
    const columns = ['STATE', 'state', 'ITEM'].map((heading) => [heading, () => heading]);
    expect(chooseColumns(['item', 'state'], columns).map(([heading]) => heading)).toEqual(['ITEM', 'state']);
    expect(() => chooseColumns(['iten'], columns)).toThrow('No column is named "iten"');
  });
});
