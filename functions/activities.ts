import * as df from 'durable-functions';
import { type AggregateInput, aggregate } from '../src/batches/aggregate.ts';
import { announce } from '../src/batches/announce.ts';
import { manifest } from '../src/batches/manifest.ts';
import { observe } from '../src/batches/observe.ts';
import { prepare } from '../src/batches/prepare.ts';
import { steer } from '../src/batches/steer.ts';
import { submit } from '../src/batches/submit.ts';
import { runTask, type TaskBody, type TaskInput } from '../src/batches/task.ts';
import type { TaskName } from '../src/core/head.ts';
import { logTo, servicesOf } from './services.ts';

df.app.activity('aggregate', { handler: (input: AggregateInput, context) => aggregate(servicesOf(context), input) });

for (const [name, body] of Object.entries({ prepare, submit, observe, steer, manifest, announce }) as [
  TaskName,
  TaskBody,
][]) {
  df.app.activity(name, {
    async handler(input: TaskInput, context) {
      const outcome = await runTask(servicesOf(context), name, body, input);
      if (outcome.trouble) logTo(context, { event: 'task.troubled', ...input, task: name, message: outcome.trouble });
      return outcome;
    },
  });
}
