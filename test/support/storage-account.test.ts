import { expect, test } from 'vitest';
import { blobService, namesStorage, queueService } from '../../src/support/storage-account.ts';

// Clients are only made here. Nothing is sent, so no credential is asked for a token.

test('an identity and an address for each service stand in for a connection string', async () => {
  const settings = {
    AzureWebJobsStorage__blobServiceUri: 'https://herd.blob.example/',
    AzureWebJobsStorage__queueServiceUri: 'https://herd.queue.example/',
    AzureWebJobsStorage__credential: 'managedidentity',
    AzureWebJobsStorage__clientId: '00000000-0000-0000-0000-000000000001',
  };
  const clients = [await blobService(settings), await queueService(settings)];
  expect(namesStorage(settings)).toBe(true);
  expect(clients.map(({ url, credential }) => [url, credential.constructor.name])).toEqual([
    ['https://herd.blob.example/', 'ManagedIdentityCredential'],
    ['https://herd.queue.example/', 'ManagedIdentityCredential'],
  ]);
});

test("an account's name is enough, and a connection string wins over it", async () => {
  const named = { AzureWebJobsStorage__accountName: 'herd' };
  expect((await queueService(named)).url).toContain('https://herd.queue.core.windows.net');
  expect((await queueService({ ...named, AzureWebJobsStorage: 'UseDevelopmentStorage=true' })).url).toContain(
    '127.0.0.1',
  );
});

test.each([
  { AzureWebJobsStorage: 'AccountKey=hunter2' },
  { AzureWebJobsStorage__blobServiceUri: 'http://herd.blob.example' },
  {},
])('%j is refused without being repeated', async (settings) => {
  const error = await blobService(settings).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'bad_storage', message: expect.not.stringContaining('hunter2') });
});
