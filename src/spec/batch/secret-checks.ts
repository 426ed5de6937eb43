// Someone will paste a secret's value where its identifier belongs, so nothing here quotes what it refuses.

import { isTree, type Tree } from '../../core/base/json.ts';
import { own } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { SECRET_ID } from '../../core/batch/secrets.ts';
import { takesSecrets } from '../../core/batch/stages.ts';
import type { Job } from '../../core/job/job.ts';
import type { Mistake, Path } from '../document/places.ts';
import { asText, asValue } from '../document/scalars.ts';

const EXAMPLE = 'https://VAULT.vault.azure.net/secrets/NAME';
const VARIABLE = /^(?!AMLHERD_|PARAM_|AZUREML_)[A-Za-z]\w*$/;

const wrong = (path: Path, message: string, remedy: string): Mistake => ({
  path,
  code: 'invalid_secret',
  message,
  remedy,
});

/** Checks `secrets` in a batch as it was written. This runs ahead of the schema, whose messages quote values. */
export function* referenceMistakes({ secrets = {} }: Tree): Generator<Mistake> {
  if (!isTree(secrets)) {
    if (asValue(secrets) !== null) yield wrong(['secrets'], '"secrets" is not a map.', `Write VARIABLE: ${EXAMPLE}`);
    return;
  }
  for (const [name, secret] of Object.entries(secrets)) {
    const [path, id] = [['secrets', name], asText(secret)];
    if (!VARIABLE.test(name)) {
      const remedy = 'Use letters, digits and _. Start with a letter, and not with AMLHERD_, PARAM_ or AZUREML_.';
      yield wrong(path, "A secret's variable cannot have this name.", remedy);
    }
    if (typeof id !== 'string' || !SECRET_ID.test(id)) {
      const remedy = `Give its identifier and never its value: ${EXAMPLE}, with /VERSION to pin one.`;
      yield wrong(path, `${name} does not name a Key Vault secret.`, remedy);
    }
  }
}

export function* secretMistakes({ secrets = {}, adopt, jobs, then }: Batch): Generator<Mistake> {
  const names = Object.keys(secrets);
  if (names.length === 0) return;
  if (adopt) yield wrong(['secrets'], 'Adopted jobs cannot take secrets.', 'Remove "secrets".');
  for (const [index, job] of jobs.entries()) yield* takerMistakes(job, names, ['jobs', index]);
  // A `then` job of a kind that takes no secrets goes without them, so that a pipeline can follow items that need them.
  if (then && takesSecrets(then)) yield* takerMistakes(then, names, ['then']);
}

function* takerMistakes(job: Job, names: string[], at: Path): Generator<Mistake> {
  if (!takesSecrets(job)) {
    const kind = job.type === 'sweep' ? 'A native sweep' : `A job of type ${job.type}`;
    const remedy =
      'Command jobs, clusters and sweeps without "native" can. Others must read Key Vault in their own code.';
    yield wrong(['secrets'], `${kind} cannot take secrets.`, remedy);
  }
  for (const name of names.filter((each) => own(job.environment_variables, each) !== undefined)) {
    const message = `${name} is both a secret and one of the job's variables.`;
    yield wrong([...at, 'environment_variables', name], message, 'Remove one of the two.');
  }
  const { client_id, object_id, resource_id, msi_resource_id } = job.identity ?? {};
  if (!client_id && (object_id ?? resource_id ?? msi_resource_id)) {
    const message = "A node's identity endpoint knows an identity only by its client id.";
    yield wrong([...at, 'identity'], message, 'Name the identity by "client_id".');
  }
}
