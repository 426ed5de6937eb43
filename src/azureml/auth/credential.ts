// Who amlherd is to Azure. DefaultAzureCredential would do, but it stops at the first way that errs and hides the rest.
import type * as Identity from '@azure/identity';
import type { AccessToken, TokenCredential } from '@azure/identity';
import { redact } from '../../core/base/redact.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Clock } from '../../support/clock.ts';
import { runnerAssertion } from './federation.ts';

/** Someone who runs amlherd as themselves, as opposed to the deployed app. */
export interface Person {
  /** Shows a device code. It is absent where nobody is at a terminal to read it. */
  prompt?: ((message: string) => void) | undefined;
}

interface CredentialOptions extends Person {
  library: typeof Identity;
  variables: Record<string, string | undefined>;
  authorityHost: string | undefined;
  clock: Clock;
}

/** One way to sign in. `open` throws if the way is not set up. */
interface Way {
  name: string;
  open(): TokenCredential;
}

/** Off Azure, nothing answers at the managed identity's address, and the library goes on asking for minutes. */
const MANAGED_WAIT_MS = { announced: 60 * SECOND, guessed: 8 * SECOND };

/** Tries each way in turn, and then keeps to the one that worked: a batch must not change hands halfway. */
export class Credential implements TokenCredential {
  readonly #ways: Way[];
  #chosen: { name: string; credential: TokenCredential } | undefined;

  constructor(options: CredentialOptions) {
    this.#ways = waysOf(options);
  }

  /** The name of the way to sign in that has worked, once one has. */
  get way(): string | undefined {
    return this.#chosen?.name;
  }

  async getToken(scopes: string | string[]): Promise<AccessToken | null> {
    if (this.#chosen) return this.#chosen.credential.getToken(scopes);
    const reasons: string[] = [];
    for (const { name, open } of this.#ways) {
      try {
        const credential = open();
        const token = (await credential.getToken(scopes)) ?? fail('it gave no token');
        this.#chosen = { name, credential };
        return token;
      } catch (error) {
        const reason = redact(error instanceof Error ? error.message : String(error)).replace(/\s+/g, ' ');
        reasons.push(`\n  ${name}: ${reason.trim().slice(0, 350)}`);
      }
    }
    throw new Error(reasons.join(''));
  }
}

function waysOf({ library, variables, authorityHost, prompt, clock }: CredentialOptions): Way[] {
  const read = (name: string): string | undefined =>
    variables[`AMLHERD_${name}`]?.trim() || variables[`AZURE_${name}`]?.trim() || undefined;
  const [tenantId, clientId, secret] = ['TENANT_ID', 'CLIENT_ID', 'CLIENT_SECRET'].map(read);
  const { AZURE_CLIENT_CERTIFICATE_PATH: certificatePath, AZURE_FEDERATED_TOKEN_FILE: tokenFilePath } = variables;
  const assertion = runnerAssertion(variables);
  const lacking = Object.entries({
    AZURE_TENANT_ID: tenantId,
    AZURE_CLIENT_ID: clientId,
    'AZURE_CLIENT_SECRET (or APPLICATION_KEY)': secret || certificatePath || tokenFilePath || assertion,
  }).flatMap(([name, value]) => (value ? [] : name));

  const principal = (): TokenCredential => {
    const options = { authorityHost };
    if (!tenantId || !clientId || lacking.length > 0) return fail(`it lacks ${lacking.join(', ')}`);
    if (secret) return new library.ClientSecretCredential(tenantId, clientId, secret, options);
    if (assertion && !certificatePath && !tokenFilePath)
      return new library.ClientAssertionCredential(tenantId, clientId, assertion, options);
    if (!certificatePath)
      return new library.WorkloadIdentityCredential({ tenantId, clientId, tokenFilePath, ...options });
    const certificate = { certificatePath, certificatePassword: variables.AZURE_CLIENT_CERTIFICATE_PASSWORD };
    return new library.ClientCertificateCredential(tenantId, clientId, certificate, options);
  };
  const managed = (): TokenCredential => {
    const credential = new library.ManagedIdentityCredential({ clientId: variables.AZURE_CLIENT_ID || undefined });
    const isAnnounced = variables.IDENTITY_ENDPOINT || variables.MSI_ENDPOINT;
    return withTimeLimit(credential, MANAGED_WAIT_MS[isAnnounced ? 'announced' : 'guessed'], clock);
  };
  const deviceCode = (): TokenCredential => {
    if (!prompt) return fail('there is no terminal to show one in');
    const userPromptCallback = ({ message }: { message: string }): void => prompt(message);
    return new library.DeviceCodeCredential({ tenantId, authorityHost, userPromptCallback });
  };
  const ways: Way[] = [
    { name: 'service principal', open: principal },
    // `az login` comes before the managed identity, since an Azure ML compute instance offers an identity that its
    // owner rarely means.
    { name: 'az login', open: () => new library.AzureCliCredential({ tenantId }) },
    { name: 'managed identity', open: managed },
    { name: 'device code', open: deviceCode },
  ];
  // Whoever sets up a service principal does not want jobs to run as someone else when its secret expires.
  return lacking.length === 0 ? ways.slice(0, 1) : ways;
}

function withTimeLimit(credential: TokenCredential, ms: number, clock: Clock): TokenCredential {
  return {
    getToken(scopes) {
      const done = new AbortController();
      const late = clock.sleep(ms, done.signal).then(() => fail(`no answer within ${ms / SECOND}s`));
      return Promise.race([credential.getToken(scopes, { abortSignal: done.signal }), late]).finally(() =>
        done.abort(),
      );
    },
  };
}

function fail(reason: string): never {
  throw new Error(reason);
}
