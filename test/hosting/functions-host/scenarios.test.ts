import { it } from 'vitest';
import { runTimers } from '../../../src/hosting/functions-host/timer-triggers.ts';
import { world } from '../../support/world.ts';
import { scenarios, script } from './scenarios.ts';

it.each(scenarios)('on the embedded host, %s', (_, story) => {
  const key = 'sesame';
  const { clock, azure, host, events } = world({ script, host: { key } });
  let messages = 0;
  void runTimers(host);
  const service = {
    clock,
    azure,
    events: () => events,
    enqueue: (text) => host.deliver('amlherd-requests', { id: `message-${++messages}`, text, dequeueCount: 1 }),
    fetch(path, init) {
      const headers = { 'x-functions-key': key, ...init?.headers };
      return host.fetch(new Request(new URL(path, 'http://127.0.0.1'), { ...init, headers }));
    },
  };
  return clock.run(story(service));
});
