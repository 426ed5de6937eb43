export const INBOX = 'https://lake.blob.core.windows.net/inbox/';

/** A storage account's event in Event Grid's schema, as in Microsoft's examples. `data` changes what it says. */
export const blobCreated = (path, eTag = '0x1', data = {}) => ({
  subject: `/blobServices/default/containers/inbox/blobs/${path}`,
  eventType: 'Microsoft.Storage.BlobCreated',
  eventTime: '2030-01-01T00:00:00.0000000Z',
  id: `${path} ${eTag}`,
  data: { api: 'PutBlockList', eTag, url: INBOX + path, sequencer: eTag.slice(2).padStart(32, '0'), ...data },
});

export const asCloudEvent = ({ eventType: type, eventTime: time, ...rest }) => ({
  specversion: '1.0',
  type,
  time,
  ...rest,
});
