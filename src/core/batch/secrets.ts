/** By variable, the secret's identifier in Key Vault. */
export type Secrets = Record<string, string>;

/** `https://VAULT.vault.azure.net/secrets/NAME`, perhaps with a version. A token goes to no other kind of host. */
export const SECRET_ID =
  /^https:\/\/[a-z][a-z\d-]{1,22}[a-z\d]\.vault\.(azure\.net|usgovcloudapi\.net|azure\.cn)\/secrets\/[a-z\d-]{1,127}(\/[\da-f]{32})?\/?$/i;

// How a fetcher says that it did not start the command: one line in the log, and an exit status from `sysexits.h`.
export const CANNOT = 'amlherd: the job cannot get';
/** The reference, the identity or the permission is wrong. */
export const WRONG = 78;
/** The vault or the identity endpoint stayed down. */
export const DOWN = 75;
