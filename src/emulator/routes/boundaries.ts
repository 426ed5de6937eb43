// What a body may not name. Where these are wrong, Azure's own words are not known.
import { invalidRequest } from '../model/http.ts';
import { ANY_WORKSPACE, isSame } from '../model/identity.ts';
import type { JobBody } from '../model/job-body.ts';
import type { Service } from '../model/service.ts';
import { storageAddress } from '../model/storage-address.ts';

/** The fields of a job, a step or a component that hold the id of a resource. */
const REFERENCE = /^(computeId|codeId|environmentId|componentId|default_compute|code|environment|uri)$/;
const FREE_TEXT = /^(tags|properties|environmentVariables|environment_variables)$/;

function* fieldsOf(value: unknown): Iterable<[string, string]> {
  for (const [key, inner] of Object.entries(value ?? {})) {
    if (typeof inner === 'string') yield [key, inner];
    else if (!FREE_TEXT.test(key)) yield* fieldsOf(inner);
  }
}

/**
 * Workspaces share assets only through a registry
 * (https://learn.microsoft.com/azure/machine-learning/concept-machine-learning-registries-mlops). An id of a workspace
 * that is not served here passes, so that a file written for Azure can be rehearsed as it is.
 */
export function refuseOthersResources(service: Service, body: object): void {
  if (service.peers.length === 1) return;
  const others = service.peers.filter((peer) => peer !== service).map(({ identity }) => identity);
  for (const [key, text] of fieldsOf(body)) {
    const named = REFERENCE.test(key) && ANY_WORKSPACE.exec(text)?.[0];
    const stored = key === 'codeUri' && storageAddress(text)?.account;
    const owner = others.find(({ path, account }) => (named && isSame(path, named)) || stored === account);
    if (owner) throw invalidRequest(`The ${key} ${text} belongs to another workspace, ${owner.id.name}.`);
  }
}

/**
 * Azure documents addresses of storage for inputs only
 * (https://learn.microsoft.com/azure/machine-learning/how-to-read-write-data-v2#paths).
 */
export function refuseOutputsToStorage({ outputs }: JobBody): void {
  for (const [name, { uri }] of Object.entries(outputs ?? {})) {
    if (/^(wasbs?|abfss?|https?):/i.test(uri ?? '')) {
      throw invalidRequest(
        `The path of output ${name} must be in a datastore, as azureml://datastores/NAME/paths/PATH.`,
      );
    }
  }
}
