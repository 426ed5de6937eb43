/** A blob, or a folder of them, in some storage account. */
export interface Place {
  account: string;
  /** As `container/path`. */
  blob: string;
}

/** The host's suffix is ignored, since here it holds a port, which changes between runs. */
const WITH_CONTAINER = /^(?:wasbs?|abfss?):\/\/([^@/]+)@([^./]+)\.(?:blob|dfs)\.[^/]+\/?(.*)$/is;
const WEB = /^https?:\/\/([^./]+)\.(?:blob|dfs)\.[^/]+\/([^?]+)/;
/** With an IP address for a host, the account starts the path. An asset keeps such an address without its origin. */
const LOOPBACK = /^(?:https?:\/\/(?:127\.0\.0\.1|localhost)(?::\d+)?)?\/([a-z\d]+storage)\/([^?]+)/;

/** Reads an address that names its storage account, and so means the same in every workspace. */
export function storageAddress(uri: string): Place | undefined {
  const [, container, account, path] = WITH_CONTAINER.exec(uri) ?? [];
  if (account) return { account, blob: `${container}/${path}` };
  const [, host, blob = ''] = WEB.exec(uri) ?? LOOPBACK.exec(uri) ?? [];
  return host ? { account: host, blob: decodeURIComponent(blob) } : undefined;
}
