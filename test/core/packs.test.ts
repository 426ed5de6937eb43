import { describe, expect, it } from 'vitest';
import { kindOf, packBody } from '../../src/azureml/packs/pack-body.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { DEFAULTS } from '../../src/core/batch/batch.ts';
import { Grouping } from '../../src/core/packs/grouping.ts';
import { settlePacks } from '../../src/core/packs/settle.ts';
import { sizePacks } from '../../src/core/packs/sizing.ts';
import { orderOf } from '../support/doubles/simulated-pack.ts';

describe('the size of a pack', () => {
  /** One tally stands for the whole batch. Jobs take a minute to start. */
  function sizeFor(left, itemMs, { nodes = 10, lanes = 1, succeeded = 10 } = {}) {
    const pace = { items: 10, ms: 10 * itemMs, lanes, startMs: MINUTE };
    const tallies = { 0: { counts: { waiting: left, succeeded }, pace } };
    return sizePacks({ total: 1, orders: [], tallies, policy: { concurrency: nodes } }, { items: 'auto' }).items;
  }

  it('shrinks with the work that is left, down to what is worth starting a job for', () => {
    expect([1e6, 3000, 600, 100, 10].map((left) => sizeFor(left, 10 * SECOND))).toEqual([250, 150, 60, 10, 6]);
  });

  it('is one item for each lane until an item has succeeded, and for items that dwarf the start', () => {
    expect(sizeFor(1e6, SECOND, { lanes: 8, succeeded: 0 })).toBe(8);
    expect(sizeFor(1e6, 60 * MINUTE)).toBe(1);
  });

  it("is a node's whole share where lanes idle as a pack ends", () => {
    expect(sizeFor(720, 35 * MINUTE, { lanes: 8 })).toBe(72);
  });
});

it('groups no more parameters into a pack than its variables can carry', () => {
  const grouping = new Grouping(9, 250);
  for (let n = 0; n < 5; n++) grouping.add({ item: { params: { text: 'x'.repeat(30_000) }, attempts: [] } }, 'kind');
  expect(grouping.packs.map(({ length }) => length)).toEqual([2, 2, 1]);
});

describe("a pack's job", () => {
  const STORE = 'azureml://datastores/d/paths/';
  const body = (n, path = `out/${n}`) => ({
    command: 'run ${{inputs.n}} ${{inputs.data}} $[[--absent ${{inputs.absent}}]]${{outputs.to}}',
    inputs: { n: { jobInputType: 'literal', value: n }, data: { jobInputType: 'uri_folder', uri: `${STORE}in` } },
    outputs: { to: { jobOutputType: 'uri_folder', uri: STORE + path } },
    environmentVariables: { SAME: '1', PARAM_N: n },
  });

  it('holds what its items share, and tells the runner the rest', () => {
    const job = packBody(
      'pack',
      ['10', '11'].map((n, item) => ({ item, name: n, body: body(n) })),
      {},
      {},
    );
    expect([job.outputs.to.uri, Object.keys(job.inputs), job.environmentVariables.SAME]).toEqual([
      `${STORE}out/`,
      ['data'],
      '1',
    ]);
    expect(orderOf({ ...job, jobType: 'Command' }).items[1]).toEqual({
      item: 1,
      name: '11',
      command: 'run 11 ${{inputs.data}} ${{outputs.to}}',
      variables: { AZURE_ML_INPUT_n: '11', PARAM_N: '11' },
      outputs: { to: '11/' },
    });
  });

  it('is not shared by an item whose output would lie outside the mount', () => {
    expect(kindOf(body('1'))).toBe(kindOf(body('2')));
    expect(kindOf(body('1', 'out/../1'))).not.toBe(kindOf(body('2')));
  });
});

describe('a pack whose job has ended', () => {
  function settle(end, reading, now = 0) {
    const item = { number: 0, state: 'active', attempts: [{ job: 'pack', target: 'cpu', packed: { item: 0 } }] };
    const pack = {
      attempts: [{ job: 'pack', target: 'cpu', status: 'Failed', recordedAt: 0, end }],
      size: 2,
      hasBegun: true,
      readTo: 10,
    };
    const readings = new Map([['pack', { from: 10, to: 10, reports: [], isFinal: true, ...reading }]]);
    settlePacks({ items: [item], packs: [pack] }, readings, { policy: DEFAULTS }, now);
    return [item.state, ...item.attempts.map(({ end }) => end?.failure?.cause)];
  }
  const lost = { at: 0, failure: { cause: 'infrastructure', message: 'The node is gone.' } };

  it('gives up no item on a reading that began before the end, or that another driver has overtaken', () => {
    expect(settle(lost, {})).toEqual(['waiting']);
    expect(settle(lost, { isFinal: false })).toEqual(['active', undefined]);
    expect(settle(lost, { from: 0 })).toEqual(['active', undefined]);
  });

  it("never takes the job's success for an item's", () => {
    expect(settle({ at: 0 }, {})).toEqual(['active', undefined]);
    expect(settle({ at: 0 }, {}, 3 * MINUTE)).toEqual(['waiting', 'unknown']);
  });
});
