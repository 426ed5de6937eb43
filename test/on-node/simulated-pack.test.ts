import { describe } from 'vitest';
import { parseReports } from '../../src/core/packs/protocol.ts';
import { FIRST } from '../../src/emulator/model/identity.ts';
import { Agenda } from '../support/doubles/agenda.ts';
import { MemoryBlobs } from '../support/doubles/memory-blobs.ts';
import { SimulatedPack } from '../support/doubles/simulated-pack.ts';
import { runnerContract } from './pack-contract.ts';

describe("the runner's simulated twin", () =>
  runnerContract((body, deeds) => {
    let now = 0;
    const agenda = new Agenda({ now: () => now });
    const blobs = new MemoryBlobs(() => now);
    const service = { blobs, identity: FIRST, inventory: {}, peers: [] };
    const read = (path) => [...blobs.read(`azureml-blobstore/amlherd/packs/pack/${path}`, 0, Infinity)].join('');
    const playwright = ({ variables }) => deeds[variables.AMLHERD_ITEM].script;
    function start() {
      let hasCompleted = false;
      const runner = new SimulatedPack(service, agenda, playwright, { name: 'pack', body }, (ending) => {
        runner.kill();
        hasCompleted = ending === 'Completed';
      });
      runner.start();
      now += 1e6;
      agenda.catchUp();
      return { reports: parseReports(read('journal.jsonl')), hasCompleted };
    }
    return { start, read };
  }));
