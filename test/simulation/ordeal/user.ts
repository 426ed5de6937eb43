// The verbs of a story. Each sends a command as a user would, and tells the checks what the answer has promised.

import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { packed } from '../packed.ts';
import { withData } from '../spread.ts';
import { inStages, itemNames } from '../staged.ts';

export function userOf(stage, { stopping, deletion }) {
  const { plan, dice, clock, records, invariants, figures } = stage;

  /** A command that is refused stays undone, and so does one for a batch that could not be started. */
  async function send(what, id, command) {
    if (!id) return {};
    const request = `command-${++figures.commands}`;
    const answer = await stage.insist(({ herd }) => command(herd, request), 3);
    stage.note(
      `${what} ${id}: ${answer.problem?.message ?? answer.value?.state ?? ('value' in answer ? 'done' : 'no answer')}`,
    );
    return answer;
  }

  async function start(document) {
    const whole = packed({ ...plan.document, ...(plan.others ? withData(document) : document) }, plan.pack);
    const batch = parseBatch(plan.isStaged ? inStages(whole) : whole);
    const { value } = await send('start', batch.name, (herd) => herd.start({ batch, key: batch.name }));
    if (value) stopping.started(value.id, document);
    return value?.id;
  }

  return {
    start,
    /** For any time up to `ms`. */
    wait: (ms) => clock.sleep(dice.between(0, ms)),

    async awaitEnd(id) {
      const limit = clock.now() + 2 * HOUR;
      while (records.head(id) && !records.head(id).end && clock.now() < limit) await clock.sleep(MINUTE);
    },

    async supersede(id, document) {
      if (await start(document)) stopping.superseded(id);
    },

    async cancel(id, items) {
      const { value } = await send(`cancel ${items ?? 'all'} of`, id, (herd, request) =>
        herd.cancel(id, { request, items: itemNames(plan.isStaged, items) }),
      );
      if (value) stopping.canceled(id, items);
    },

    async retry(id, items) {
      stopping.retried(id);
      for (const item of items ?? []) invariants.rerun.add(item);
      const isAskedFor = ({ number, state }) => items?.includes(number) ?? state !== 'succeeded';
      const ended = records.head(id)?.end ? records.firstItems(id).filter(isAskedFor) : [];
      const { value } = await send(`retry ${items ?? 'all'} of`, id, (herd, request) =>
        herd.retry(id, { request, items: itemNames(plan.isStaged, items) }),
      );
      if (value?.state === 'running') deletion.retried(id, ended);
    },

    delete(id, request) {
      invariants.isDeleting ||= Boolean(request.jobs);
      return send(`delete ${JSON.stringify(request)}`, id, (herd) => herd.delete(id, request));
    },
  };
}
