import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { afterEach, expect } from 'vitest';

const require = createRequire(import.meta.url);
const guard = require.resolve('./loopback-only.cjs');
require(guard);
if (!process.env.NODE_OPTIONS?.includes(JSON.stringify(guard)))
  process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(guard)}`;

// The developer's own workspace, storage and proxy must not leak into a test.
for (const name of Object.keys(process.env)) {
  if (/^(AMLHERD_|AZURE_|AZUREML_|HIML_|APPLICATION_KEY$|AzureWebJobs|(https?|all)_proxy$)/i.test(name))
    delete process.env[name];
}
// Nor may the defaults of their `az`, which are read from this folder.
process.env.AZURE_CONFIG_DIR = dirname(guard);

// amlherd retries network errors, which would hide the guard's. So the test fails as well.
const escapes = [];
process.removeAllListeners('amlherd:escape').on('amlherd:escape', (host) => escapes.push(host));
afterEach(() => expect(escapes.splice(0), 'connections beyond loopback').toEqual([]));
