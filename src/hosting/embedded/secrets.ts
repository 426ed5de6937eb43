// What stands in for Key Vault when jobs run on this machine.
import type { Variables } from '../../azureml/connector.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch } from '../../core/batch/batch.ts';
import type { SecretSource } from '../../emulator/runner/vault.ts';

/** For batches that others send. They get only what was set aside for them, and never a server's own variables. */
export const offeredSecrets = (variables: Variables): SecretSource => ({
  value: (variable) => own(variables, `AMLHERD_SECRET_${variable}`),
  remedy: (variable) => `Start the local workspace or service with AMLHERD_SECRET_${variable} set.`,
});

/** For the batches of whoever runs this process. */
export const callersSecrets = (variables: Variables): SecretSource => ({
  value: (variable) => own(variables, variable) || offeredSecrets(variables).value(variable),
  remedy: (variable) => `Set ${variable} in the shell that runs amlherd.`,
});

export function requireSecrets(batch: Batch, source: SecretSource): void {
  const variables = [batch, ...Object.values(batch.stages ?? {})].flatMap(({ secrets = {} }) => Object.keys(secrets));
  const missing = variables.find((variable) => !source.value(variable));
  if (missing === undefined) return;
  throw new Problem('invalid', {
    code: 'missing_secret',
    place: `secrets.${missing}`,
    message: `On this machine secrets come from variables, and there is no value for ${missing}.`,
    remedy: source.remedy(missing),
  });
}
