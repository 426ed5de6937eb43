// Every environment variable that amlherd reads, or gives to a job. `docs/reference/variables.md` is made from these
// lists, and a test fails if the source uses a variable that they lack.
import type { SettingName } from './setting.ts';

export interface Variable {
  /** Of several names for one `setting`, the first that has a value wins. A `<part>` stands for any name. */
  names: string[];
  /** Markdown, with links that start from `docs/reference/`. */
  meaning: string;
  /** The setting that it gives, in place of what the settings files say. */
  setting?: SettingName;
}

/** `names` are separated by spaces. */
const variable = (names: string, meaning: string, setting?: SettingName): Variable => ({
  names: names.split(' '),
  meaning,
  ...(setting && { setting }),
});

/** By topic. Our own names come first, then those of Azure's libraries, InnerEye and its successor hi-ml. */
export const VARIABLES: Record<string, Variable[]> = {
  'The workspace': [
    variable(
      'AMLHERD_SUBSCRIPTION_ID AZURE_SUBSCRIPTION_ID HIML_SUBSCRIPTION_ID',
      'Its subscription',
      'subscription_id',
    ),
    variable('AMLHERD_RESOURCE_GROUP HIML_RESOURCE_GROUP', 'Its resource group', 'resource_group'),
    variable('AMLHERD_WORKSPACE HIML_WORKSPACE_NAME', 'Its name', 'workspace'),
    variable('AMLHERD_CLOUD', '`AzureCloud` (the default), `AzureUSGovernment` or `AzureChinaCloud`', 'cloud'),
    variable(
      'AMLHERD_ARM_ENDPOINT',
      "Resource Manager's address, in place of the cloud's. Plain http only on loopback",
    ),
  ],
  'Signing in': [
    variable(
      'AMLHERD_TENANT_ID AZURE_TENANT_ID HIML_TENANT_ID',
      'The tenant to [sign in](settings.md#signing-in) to',
      'tenant_id',
    ),
    variable(
      'AMLHERD_CLIENT_ID AZURE_CLIENT_ID HIML_SERVICE_PRINCIPAL_ID',
      'A service principal. `AZURE_CLIENT_ID` also chooses among managed identities',
      'client_id',
    ),
    variable(
      'AMLHERD_CLIENT_SECRET AZURE_CLIENT_SECRET APPLICATION_KEY HIML_SERVICE_PRINCIPAL_PASSWORD',
      "The service principal's secret",
      'client_secret',
    ),
    variable(
      'AZURE_CLIENT_CERTIFICATE_PATH AZURE_CLIENT_CERTIFICATE_PASSWORD',
      'Its certificate, in place of a secret',
    ),
    variable('AZURE_FEDERATED_TOKEN_FILE', 'A file that holds its federated token, in place of a secret'),
    variable(
      'ACTIONS_ID_TOKEN_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_TOKEN',
      'Set by GitHub: where to ask for a federated token [in CI](settings.md#in-ci)',
    ),
    variable('IDENTITY_ENDPOINT MSI_ENDPOINT', 'Set by Azure. With either, a managed identity is waited for longer'),
    variable('AMLHERD_ARM_TOKEN', 'A ready bearer token, in place of signing in. It is never renewed'),
  ],
  'Where batches are kept': [
    variable('AMLHERD_HOME', 'The folder of the ledger and the local workspaces. The default is `.amlherd`'),
    variable('AMLHERD_LEDGER', 'A storage account, for [a ledger that machines share](../operating/shared-ledger.md)'),
    variable('AMLHERD_URL', 'A running [service](../operating/service.md), for every command to use'),
    variable('AMLHERD_KEY', "The service's key. `serve` makes one if this is not set"),
    variable(
      'AzureWebJobsStorage AzureWebJobsStorage__<setting>',
      "[The service's storage account](../operating/service.md#its-storage-account). `run --queue` uses it too, as do `publish`, `schedule` and `trigger` with no URL",
    ),
    variable(
      'AMLHERD_KEEP',
      '[How long a service keeps](../operating/service.md#how-long-batches-are-kept) finished batches',
    ),
    variable('AMLHERD_WORKSPACES', '[The other workspaces](workspaces.md#in-a-service) that a service may use'),
    variable('AMLHERD_OWNER', 'Your name as [an owner](owners-and-groups.md#owners). The default is your user name'),
    variable('AMLHERD_CAPS', '[The most live jobs](computes.md#caps) on each compute, across batches'),
    variable('AMLHERD_PRICES', '[What a node costs](cost.md#prices) for an hour, on each compute'),
    variable('AMLHERD_CURRENCY', 'The currency of those prices, and of those in batch files. The default is USD'),
  ],
  'Being told': [
    variable(
      'AMLHERD_NOTIFY_<CHANNEL>',
      'The webhook address of a [channel](notifications.md#channels). It is a secret',
    ),
    variable('AMLHERD_NOTIFY', 'The channel of batches that have no `notify`'),
    variable(
      'AMLHERD_PUBLIC_URL WEBSITE_HOSTNAME',
      "The service's address as people reach it, for the links in messages. Azure sets the second",
    ),
  ],
  'Defaults for jobs': [
    variable('AMLHERD_COMPUTE', 'The cluster of a job that names none', 'compute'),
    variable('AMLHERD_EXPERIMENT', 'The experiment of a job that names none', 'experiment'),
    variable('AZUREML_GIT_REPOSITORY_URI', 'The remote, for [provenance](settings.md#provenance)', 'git_repository'),
    variable('AZUREML_GIT_BRANCH', 'The branch', 'git_branch'),
    variable('AZUREML_GIT_COMMIT', 'The commit', 'git_commit'),
    variable('AZUREML_GIT_DIRTY', 'Whether tracked files have changed', 'git_dirty'),
    variable('AZUREML_GIT_BUILD_ID', 'The id of the build that started the batch', 'build_id'),
    variable('AZUREML_GIT_BUILD_URI', "That build's address", 'build_uri'),
  ],
  'Other sources of settings': [
    variable('AMLHERD_SETTINGS', "As `--settings`: a [settings file](settings.md), in place of the project's"),
    variable(
      'AZURE_CONFIG_DIR HOME',
      'Where `az` keeps its defaults: in the first, or else in `.azure` below the second',
    ),
    variable(
      'AZURE_DEFAULTS_GROUP AZURE_DEFAULTS_WORKSPACE AZURE_CLOUD_NAME',
      "`az`'s own overrides of those defaults. Settings files win over them",
    ),
  ],
  'The local workspace': [
    variable('AMLHERD_FAULTS', 'As `--faults`, for any command that opens one, and for as long as that command runs'),
    variable('AMLHERD_SLOTS', 'As `--slots`, in the same way'),
    variable('AMLHERD_SECRET_<NAME>', 'The value of the [secret](secrets.md) `NAME`, for jobs on this machine'),
  ],
  'The terminal': [
    variable('AMLHERD_EVENTS', 'If it is `json`, standard error is [events for a program](command-line.md#events)'),
    variable('AMLHERD_BIN', 'The command that [the Python package](python.md) runs. The default is `amlherd`'),
    variable('NO_COLOR', 'Switches colour off'),
    variable('TERM', 'If it is `dumb`, output is plain, as in a pipe'),
    variable('CI', 'Says that nobody is there to sign in with a device code'),
    variable('BROWSER', "The program that opens a page. The default is the system's browser"),
    variable('npm_command', 'Set by npm. Suggested commands then begin with `npx`'),
  ],
};

export const JOB_VARIABLES: Variable[] = [
  variable('AMLHERD_BATCH', "The batch's id"),
  variable('AMLHERD_ITEM', "The item's number, from 0"),
  variable('AMLHERD_ATTEMPT', "The attempt's number, from 1"),
  variable('AMLHERD_STAGE', "The name of the item's [stage](stages.md), if the batch has stages"),
  variable('PARAM_<NAME>', 'Each [parameter](batch-file.md#parameters)'),
  variable('AZUREML_SWEEP_<name>', 'Each parameter again, in a trial of a [sweep file](search.md#sweep-files)'),
  variable(
    'AMLHERD_NODE',
    "The node's name, in a [cluster](clusters.md#frameworks), which sets its framework's variables too",
  ),
  variable(
    'AMLHERD_SECRETS AMLHERD_FETCHER_PY AMLHERD_FETCHER_JS AMLHERD_VAULT',
    "For amlherd's own use, in fetching [`secrets`](secrets.md). They hold no secret, and the command does not see them",
  ),
  variable('AMLHERD_LAUNCHER AMLHERD_ROLES AMLHERD_TF_MAIN', "For amlherd's own use, in launching a cluster"),
  variable(
    'AMLHERD_PACK_RUNNER AMLHERD_PACK_ORDER_<N>',
    "For amlherd's own use, in starting a [pack](packs.md). Its items do not see them",
  ),
];
