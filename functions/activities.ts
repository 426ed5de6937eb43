import * as df from 'durable-functions';
import { batchIdOf } from '../src/core/batch/ids.ts';
import type { TaskName } from '../src/core/state/head.ts';
import { type AggregateInput, aggregate } from '../src/engine/tasks/aggregate.ts';
import { announce } from '../src/engine/tasks/announce.ts';
import { launch } from '../src/engine/tasks/launch.ts';
import { observe } from '../src/engine/tasks/observe.ts';
import { prepare } from '../src/engine/tasks/prepare.ts';
import { steer } from '../src/engine/tasks/steer.ts';
import { submit } from '../src/engine/tasks/submit.ts';
import { runTask, type TaskBody, type TaskInput } from '../src/engine/tasks/task.ts';
import { logTo, servicesOf } from './services.ts';

df.app.activity('aggregate', { handler: (input: AggregateInput, context) => aggregate(servicesOf(context), input) });

for (const [name, body] of Object.entries({ prepare, submit, observe, steer, launch, announce }) as [
  TaskName,
  TaskBody,
][]) {
  df.app.activity(name, {
    async handler(input: TaskInput, context) {
      const outcome = await runTask(servicesOf(context), name, body, input);
      if (outcome.trouble)
        logTo(context, {
          event: 'task.troubled',
          ...input,
          batch: batchIdOf(input.batch),
          task: name,
          message: outcome.trouble,
        });
      return outcome;
    },
  });
}
