import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { Credential } from '../../src/azureml/auth/credential.ts';
import { Workspace } from '../../src/azureml/workspace.ts';
import { HOUR } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, world } from '../support/world.ts';

/** A credential whose library is a stand-in for Entra ID, which notes each proof that it is shown. */
function federated(variables, clock) {
  const proofs = [];
  function ClientAssertionCredential(_tenant, _client, assertion) {
    this.getToken = async () => ({ token: String(proofs.push(await assertion())), expiresOnTimestamp: 0 });
  }
  const all = { AZURE_TENANT_ID: 'tenant', AZURE_CLIENT_ID: 'client', ...variables };
  return { proofs, credential: new Credential({ library: { ClientAssertionCredential }, variables: all, clock }) };
}

it('asks the runner for a new proof for every token, and says so when it refuses', async () => {
  let asked = 0;
  const runner = createServer(({ url, headers }, response) => {
    if (headers.authorization !== 'Bearer right') return response.writeHead(403).end();
    response.end(JSON.stringify({ value: `${++asked} ${decodeURIComponent(url)}` }));
  });
  await once(runner.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => runner.close());
  const ACTIONS_ID_TOKEN_REQUEST_URL = `http://127.0.0.1:${runner.address().port}/token?v=2`;
  const signIn = (token) => federated({ ACTIONS_ID_TOKEN_REQUEST_URL, ACTIONS_ID_TOKEN_REQUEST_TOKEN: token });

  const { credential, proofs } = signIn('right');
  await credential.getToken('scope');
  await credential.getToken('scope');
  expect(proofs).toEqual([1, 2].map((n) => `${n} /token?v=2&audience=api://AzureADTokenExchange`));
  await expect(signIn('wrong').credential.getToken('scope')).rejects.toThrow('no federated token (status 403)');
});

it('never sends an expired token in a batch that outlasts three', async () => {
  const { azure, services, clock, run } = world({ script: () => scripts.completes(3.5 * HOUR) });
  const expiries = [];
  const late = [];
  const credential = {
    getToken: async () => ({ token: String(expiries.push(clock.now() + HOUR)), expiresOnTimestamp: expiries.at(-1) }),
  };
  function sendRequest(request) {
    const token = request.headers.get('authorization').replace('Bearer ', '');
    if (expiries[token - 1] <= clock.now()) late.push(request.url);
    request.headers.set('authorization', `Bearer ${azure.token}`);
    return azure.httpClient.sendRequest(request);
  }
  const { id, endpoint } = azure;
  const options = { workspace: id, endpoint, httpClient: { sendRequest }, credential, clock, random: services.random };
  const workspace = new Workspace(options);
  services.connect = async () => workspace;

  expect(await run(items(1, { poll: '10m' }))).toMatchObject({ state: 'succeeded', attempts: 1 });
  expect([late, expiries.length]).toEqual([[], 4]);
});
