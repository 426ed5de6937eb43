import { Problem } from '../../core/base/problem.ts';

/** The hosts of one Azure cloud. A token for it goes nowhere else. */
interface Cloud {
  /** The cloud's name, as `az cloud` spells it. */
  name: string;
  endpoint: string;
  authority: string;
  /** The domain of Run History and MLflow. */
  dataPlane: string;
  storage: string;
  studio: string;
  /** Whom a token is for, if a job is to act as its holder. */
  jobAudience: string;
}

export const PUBLIC_CLOUD: Cloud = {
  name: 'AzureCloud',
  endpoint: 'https://management.azure.com',
  authority: 'https://login.microsoftonline.com',
  dataPlane: 'azureml.ms',
  storage: 'core.windows.net',
  studio: 'https://ml.azure.com',
  jobAudience: 'https://ml.azure.com',
};

/** As in azure-ai-ml: https://github.com/Azure/azure-sdk-for-python/blob/main/sdk/ml/azure-ai-ml/azure/ai/ml/_azure_environments.py */
export const CLOUDS: Cloud[] = [
  PUBLIC_CLOUD,
  {
    name: 'AzureUSGovernment',
    endpoint: 'https://management.usgovcloudapi.net',
    authority: 'https://login.microsoftonline.us',
    dataPlane: 'ml.azure.us',
    storage: 'core.usgovcloudapi.net',
    studio: 'https://ml.azure.us',
    jobAudience: 'https://ml.azure.us',
  },
  {
    name: 'AzureChinaCloud',
    endpoint: 'https://management.chinacloudapi.cn',
    authority: 'https://login.chinacloudapi.cn',
    dataPlane: 'ml.azure.cn',
    storage: 'core.chinacloudapi.cn',
    studio: 'https://studio.ml.azure.cn',
    jobAudience: 'https://ml.azure.cn',
  },
];

export const cloudOf = (endpoint: URL): Cloud | undefined => CLOUDS.find((cloud) => cloud.endpoint === endpoint.origin);

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

export function parseEndpoint(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && (url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)))) return url;
  throw new Problem('invalid', {
    code: 'bad_endpoint',
    place: 'AMLHERD_ARM_ENDPOINT',
    message: "Resource Manager's address must be https, or http on loopback.",
    remedy: `Leave it unset for ${PUBLIC_CLOUD.endpoint}, or give your cloud's address.`,
  });
}

/** Whether an address that a reply names may be contacted. Replies choose addresses, so they are not taken on trust. */
export function isTrusted(url: URL, endpoint: URL): boolean {
  if (url.origin === endpoint.origin) return true;
  if (isLoopback(endpoint)) return isLoopback(url);
  const cloud = cloudOf(endpoint);
  const domains = cloud ? [cloud.dataPlane, cloud.storage] : [];
  return url.protocol === 'https:' && domains.some((domain) => url.hostname.endsWith(`.${domain}`));
}
