// A job with secrets is sent with their addresses and a small program, the fetcher, which runs on the node. The values
// never leave the node, so nothing that amlherd stores or shows can hold one.

import NODE_FETCHER from '#on-node/fetcher.cjs';
import PYTHON_FETCHER from '#on-node/fetcher.py';
import { CANNOT, type Secrets, WRONG } from '../../core/batch/secrets.ts';
import type { AzureJob, Placed } from '../../core/job/job.ts';

/** What a fetcher is told, in the variable `AMLHERD_SECRETS`. */
interface FetchRequest {
  secrets: Secrets;
  /** The variable in which the node names its identity endpoint, and what to ask there besides the resource. */
  endpoint: 'MSI_ENDPOINT' | 'OBO_ENDPOINT';
  query: Record<string, string>;
  /**
   * The pauses between the tries of one request. Each pause is cut by up to half, so that a thousand nodes do not
   * return together.
   */
  pauseSeconds: number[];
}

/**
 * Training images have Python, and the rest may have Node. A fetcher travels as a cluster's launcher does. The command
 * follows in a quoted here-document, where no quote in it, or in an input that Azure puts into it, can be misread.
 */
const LAUNCH = [
  `command -v python3 >/dev/null && exec python3 -I -c 'import base64,os;exec(base64.b64decode(os.environ["AMLHERD_FETCHER_PY"]))'`,
  `command -v node >/dev/null && exec node -e 'eval(atob(process.env.AMLHERD_FETCHER_JS))'`,
  `echo '${CANNOT} its secrets: the image has neither python3 nor node'`,
  `exit ${WRONG}`,
].join('; ');

const FETCHERS = { AMLHERD_FETCHER_PY: btoa(PYTHON_FETCHER), AMLHERD_FETCHER_JS: btoa(NODE_FETCHER) };

/**
 * Wraps a job's command so that its secrets are fetched first. Call this last, once the command's parameters are
 * placed.
 */
export function withSecrets(job: AzureJob, secrets: Secrets = {}): AzureJob {
  if (job.type !== 'command' || Object.keys(secrets).length === 0) return job;
  const order: FetchRequest = { secrets, ...tokenRequest(job), pauseSeconds: [1, 2, 4, 8, 16, 32, 32] };
  let end = 'AMLHERD_COMMAND';
  while (job.command.includes(end)) end += '_';
  return {
    ...job,
    command: `{ ${LAUNCH}; } 3<<'${end}'\n${job.command}\n${end}\n`,
    environment_variables: { ...job.environment_variables, AMLHERD_SECRETS: JSON.stringify(order), ...FETCHERS },
  };
}

/** The job's own part of a command, for people to read. */
export const ownCommand = (command: string): string =>
  command.startsWith(`{ ${LAUNCH}; }`) ? command.split('\n').slice(1, -2).join('\n') : command;

/**
 * Azure ML documents neither endpoint, so these are the requests that its libraries make.
 *
 * A managed identity: GET `MSI_ENDPOINT`, with `MSI_SECRET` in the header `secret`. The identity is named by `clientid`
 * (not `client_id`), which defaults to `DEFAULT_IDENTITY_CLIENT_ID`. From `ManagedIdentitySources/MachineLearning.ts`
 * in @azure/msal-node 5.6.0; `azure/identity/_credentials/azure_ml.py` in Azure/azure-sdk-for-python agrees, but has no
 * default. The submitting user: GET `OBO_ENDPOINT`, from `azure/ai/ml/identity/_credentials/aml_on_behalf_of.py` there.
 */
function tokenRequest({ identity }: Placed): Pick<FetchRequest, 'endpoint' | 'query'> {
  if (identity?.type === 'user_identity') return { endpoint: 'OBO_ENDPOINT', query: {} };
  const chosen = identity?.client_id && { clientid: identity.client_id };
  return { endpoint: 'MSI_ENDPOINT', query: { 'api-version': '2017-09-01', ...chosen } };
}
