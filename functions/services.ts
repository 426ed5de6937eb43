import type { InvocationContext } from '@azure/functions';
import * as df from 'durable-functions';
import { LEVELS, type LogEntry, logLine } from '../src/engine/log.ts';
import type { Orchestrations, Services } from '../src/engine/services.ts';
import { deployedServices } from '../src/hosting/deployed.ts';
import type { BatchInput } from './batch.ts';

let deployed: Services | undefined;

/** The embedded host hands its services to each invocation. Deployed, they come from the app's settings. */
export function servicesOf(context: InvocationContext): Services {
  const log = (entry: LogEntry): void => logTo(context, entry);
  const given = context.extraInputs.get('services') as Services | undefined;
  if (given) return { ...given, log };
  deployed ??= deployedServices(process.env);
  return { ...deployed, log };
}

export function logTo(context: InvocationContext, entry: LogEntry): void {
  context[LEVELS[entry.event]](logLine(entry));
}

/**
 * The services for a trigger that starts orchestrations. The trigger must list `df.input.durableClient()` among its
 * extra inputs.
 */
export function starterServicesOf(context: InvocationContext): Services {
  return { ...servicesOf(context), orchestrations: orchestrationsOf(df.getClient(context)) };
}

const { Completed, Failed, Terminated } = df.OrchestrationRuntimeStatus;
const ENDED = [Completed, Failed, Terminated];

export function orchestrationsOf(client: df.DurableClient): Orchestrations {
  return {
    async start(instanceId, batch) {
      await client
        .startNew('batch', { instanceId, input: { batch } satisfies BatchInput })
        .catch(ignore(/already exists/));
    },
    async isRunning(instance) {
      const status = await client.getStatus(instance).catch(ignore(NOT_FOUND));
      return status !== undefined && !ENDED.includes(status.runtimeStatus);
    },
    wake: (instance) => client.raiseEvent(instance, 'wake', {}).catch(ignore(NOT_FOUND)),
    terminate: (instance) => client.terminate(instance, 'replaced').catch(ignore(NOT_FOUND)),
    async purge(before) {
      const range = { createdTimeFrom: new Date(1), createdTimeTo: new Date(before) };
      await client.purgeInstanceHistoryBy({ ...range, runtimeStatus: ENDED });
    },
  };
}

const NOT_FOUND = /HTTP 404|No instance with ID/;

/** The client throws plain errors, so only the text tells an expected answer from a fault. */
function ignore(expected: RegExp): (error: Error) => undefined {
  return (error) => {
    if (!expected.test(error.message)) throw error;
  };
}
