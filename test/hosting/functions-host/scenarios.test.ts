import { it, onTestFinished } from 'vitest';
import { Host } from '../../../src/hosting/functions-host/host.ts';
import { runTimers } from '../../../src/hosting/functions-host/timer-triggers.ts';
import { Ledger } from '../../../src/ledger/ledger.ts';
import { app } from '../../support/app.ts';
import { world } from '../../support/world.ts';
import { gatherThroughKill, scenarios, script } from './scenarios.ts';

const stories = [...scenarios, ['a trigger loses and doubles no blob when its machine is killed', gatherThroughKill]];

it.each(stories)('on the embedded host, %s', (_, story) => {
  const key = 'sesame';
  const { clock, azure, events, channels, services, store, ...first } = world({ script, host: { key } });
  let { host } = first;
  let messages = 0;
  const deliver = (queue, text) => host.deliver(queue, { id: `message-${++messages}`, text, dequeueCount: 1 });
  void runTimers(host);
  onTestFinished(() => host.stop());
  const service = {
    clock,
    azure,
    events: () => events,
    told: () => channels.told,
    enqueue: (text) => deliver('amlherd-requests', text),
    land: (event) => deliver('amlherd-blob-events', JSON.stringify(event)),
    fetch(path, init) {
      const headers = { 'x-functions-key': key, ...init?.headers };
      return host.fetch(new Request(new URL(path, 'http://127.0.0.1'), { ...init, headers }));
    },
    restart() {
      host.stop();
      host = new Host(app, { clock, key, extraInputs: { services: { ...services, ledger: new Ledger(store) } } });
      void runTimers(host);
    },
  };
  return clock.run(story(service));
});
