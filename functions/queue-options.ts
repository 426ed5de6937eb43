import type { StorageQueueFunctionOptions } from '@azure/functions';
import * as df from 'durable-functions';

/**
 * Given text, the Functions library parses it as JSON before the handler sees it, and `1.10` becomes 1.1. Bytes it
 * leaves alone, and `dataType` asks the host for bytes. The library passes the option on, though its types lack it:
 * https://github.com/Azure/azure-functions-nodejs-library/issues/90 and /72
 */
export function queueOptions(queueName: string): Omit<StorageQueueFunctionOptions, 'handler'> & { dataType: 'binary' } {
  return { queueName, connection: 'AzureWebJobsStorage', dataType: 'binary', extraInputs: [df.input.durableClient()] };
}
