import { createRequire } from 'node:module';
import { afterEach, expect } from 'vitest';

const require = createRequire(import.meta.url);
const guard = require.resolve('./loopback-only.cjs');
require(guard);
process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(guard)}`;

// The developer's own workspace, storage and proxy must not leak into a test.
for (const name of Object.keys(process.env)) {
  if (/^(AMLHERD_|AZURE_|AzureWebJobs|(https?|all)_proxy$)/i.test(name)) delete process.env[name];
}

// amlherd retries network errors, which would hide the guard's. So the test fails as well.
const escapes = [];
process.on('amlherd:escape', (host) => escapes.push(host));
afterEach(() => expect(escapes.splice(0), 'connections beyond loopback').toEqual([]));
