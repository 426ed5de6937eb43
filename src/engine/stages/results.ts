// What a batch's items, or those of a stage's run, have come to, as a later stage asks for it.

import { createHash } from 'node:crypto';
import { OutputFinder } from '../../azureml/results/output-places.ts';
import type { Connection } from '../../azureml/transport/connection.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { own } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import { type Site, siteOf } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { paramNames } from '../../core/batch/layout.ts';
import { rowColumns } from '../../core/batch/stages.ts';
import { Ranking } from '../../core/results/ranking.ts';
import type { Rows } from '../../core/space/space.ts';
import type { Head } from '../../core/state/head.ts';
import { type Item, ranWith } from '../../core/state/item.ts';
import type { Leader } from '../../core/state/steering.ts';
import { viewItem } from '../../core/views/item.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { untilCommanded } from '../give-way.ts';
import { readPage } from '../pages/pages.ts';
import { allPages } from '../pages/rank.ts';

export class Results {
  readonly head: Head;
  readonly connection: Connection;
  readonly #ledger: Ledger;
  readonly #batch: Head;
  readonly #spec: Batch;
  readonly #home: Workspace;
  readonly #finders = new Map<Site, OutputFinder>();

  /** `head` and `spec` are those of the items. A command to `batch` cuts the reading short. */
  constructor(ledger: Ledger, home: Workspace, batch: Head, head: Head, spec: Batch) {
    [this.head, this.connection] = [head, home.connection];
    [this.#ledger, this.#batch, this.#spec] = [ledger, batch, spec];
    this.#home = home;
  }

  async *pages(): AsyncGenerator<Item[]> {
    for await (const page of untilCommanded(this.#ledger, this.#batch, allPages(this.head))) {
      yield (await readPage(this.#ledger, this.head, page)).items;
    }
  }

  /** A checkpoint is left out, since every attempt wrote to it. Outputs in another workspace come as storage addresses. */
  async outputsOf(item: Item): Promise<Params> {
    const outputs = Object.entries(viewItem(item, this.head).outputs);
    const site = siteOf(item.attempts.at(-1)?.target ?? '');
    const finder = this.#finders.get(site) ?? new OutputFinder(this.#home.at(site).connection);
    this.#finders.set(site, finder);
    const find = (uri: string): Promise<string> => (site ? finder.findInStorage(uri) : finder.find(uri));
    const given = outputs.filter(([name]) => !this.#spec.checkpoint?.includes(name));
    return Object.fromEntries(await Promise.all(given.map(async ([name, uri]) => [name, await find(uri)])));
  }

  /** A value such as `best.params.lr` or `outputs.model`, and the job that gave it. `name` is for the message. */
  async value(what: string, name = what): Promise<{ value: string; job: string | undefined }> {
    const isOfBest = what.startsWith('best.');
    const leader = isOfBest ? this.head.steering?.leaders[0] : await this.#onlyItem();
    const key = what.replace(/^best\./, '');
    const value = leader && own(await this.#describe(leader, key.startsWith('outputs.')), key);
    if (value !== undefined) return { value, job: leader?.item.attempts.at(-1)?.job };
    const lacking = leader ? `item ${leader.item.number}${isOfBest ? ', the best,' : ''} has none` : undefined;
    const why =
      lacking ??
      (isOfBest ? 'no item succeeded with a value of the metric' : 'that takes a stage of one item which succeeded');
    const remedy = 'Correct it, and retry the batch with --file.';
    throw new Problem('invalid', { code: 'no_best', message: `It needs ${name}, and ${why}.`, remedy });
  }

  async #onlyItem(): Promise<Leader | undefined> {
    const [item] = this.head.total === 1 ? (await readPage(this.#ledger, this.head, 0)).items : [];
    return item?.state === 'succeeded' ? { item } : undefined;
  }

  /** An item with its parameters as they ran. Its metric is the figure that ranked it: with `mean_over`, the mean. */
  async #describe({ item, group }: Leader, withOutputs: boolean): Promise<Params> {
    const under = (prefix: string, values: Params): [string, string][] =>
      Object.entries(values).map(([name, value]) => [prefix + name, value]);
    const metric = group?.mean ?? viewItem(item, this.head).metric ?? '';
    return Object.fromEntries([
      ...under('', { item: String(item.number), metric: String(metric), job: item.attempts.at(-1)?.job ?? '' }),
      ...under('params.', ranWith(item)),
      ...under('outputs.', withOutputs ? await this.outputsOf(item) : {}),
    ]);
  }

  /** Changes whenever the jobs that succeeded do, and not when a later batch reuses them all. */
  async digest(): Promise<string> {
    const hash = createHash('sha256');
    for await (const items of this.pages()) hash.update(jobsOf(items));
    return hash.digest('hex');
  }

  /** A row for each of the items of `#choose`, and a digest of the jobs that the rows come from. */
  async rows(top?: number): Promise<{ rows: Rows; madeBy: string }> {
    const ranking = this.head.steering && new Ranking(this.head.steering);
    const { numbers, params } = await this.#choose(ranking, top);
    const places = new Map(numbers.map((number, place) => [number, place]));
    const columns = rowColumns(this.#spec, params);
    const lines = new Array<string>(places.size);
    const addRow = async (item: Item): Promise<void> => {
      const known = await this.#describe({ item, group: ranking?.groupOf(item) }, true);
      const cells = columns.map(
        (name) => own(known, name.startsWith('from.') ? name.slice(5) : `params.${name}`) ?? '',
      );
      lines[places.get(item.number) ?? 0] = JSON.stringify(cells);
    };
    const hash = createHash('sha256');
    for await (const items of this.pages()) {
      const chosen = items.filter(({ number }) => places.has(number));
      hash.update(jobsOf(chosen));
      await Promise.all(chosen.map(addRow));
    }
    return { rows: { columns, lines: lines.join('\n') }, madeBy: hash.digest('hex') };
  }

  /**
   * The succeeded items, best first, or with `top` the best of those that can win. One item stands for a configuration:
   * the first of its folds, at the highest rung that it reached.
   */
  async #choose(
    ranking: Ranking | undefined,
    top: number | undefined,
  ): Promise<{ numbers: number[]; params: string[] }> {
    const { resource, metric } = this.head.steering ?? {};
    const [succeeded, params] = [new Map<number, string | number>(), new Set(paramNames(this.#spec))];
    const isOfConfiguration = ([name]: [string, string]): boolean =>
      name !== resource && !metric?.mean_over?.includes(name);
    for await (const items of this.pages()) {
      for (const item of items) {
        ranking?.add(item);
        if (this.#spec.adopt) for (const name of Object.keys(item.params)) params.add(name);
        if (item.state !== 'succeeded') continue;
        const configuration =
          resource && JSON.stringify([item.template, Object.entries(item.params).filter(isOfConfiguration)]);
        succeeded.set(item.number, configuration ?? item.number);
      }
    }
    const order = top ? ranking?.leaders(Infinity) : ranking?.firstOfEach((number) => succeeded.has(number));
    const firsts = new Map<unknown, number>();
    for (const number of order ?? succeeded.keys())
      if (!firsts.has(succeeded.get(number))) firsts.set(succeeded.get(number), number);
    return { numbers: [...firsts.values()].slice(0, top), params: [...params] };
  }
}

const jobsOf = (items: Item[]): string =>
  items.map(({ state, attempts }) => (state === 'succeeded' ? `${attempts.at(-1)?.job} ` : '')).join('');
