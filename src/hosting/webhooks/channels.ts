// The operator's channels, from variables. An address is a secret, so nothing that is said or thrown here quotes one.
import type { Variables } from '../../azureml/connector.ts';
import { isLoopback } from '../../azureml/transport/cloud.ts';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { channelKey } from '../../core/batch/notify.ts';
import type { Channels, CloudEvent } from '../../engine/services.ts';
import type { Format } from './formats.ts';

const PREFIX = 'AMLHERD_NOTIFY_';

interface Webhook {
  url: URL;
  /** Where the operator has named one. */
  format: Format | undefined;
}

export function channelsFrom(variables: Variables): Channels {
  const webhooks = new Map<string, Webhook | undefined>();
  for (const [name, value = ''] of Object.entries(variables)) {
    if (!name.startsWith(PREFIX) || !value.trim()) continue;
    // Azure passes on a Key Vault reference that it could not resolve. That may pass, and must not stop the whole app.
    const isUnresolved = value.startsWith('@Microsoft.KeyVault(');
    webhooks.set(channelKey(name.slice(PREFIX.length)), isUnresolved ? undefined : readWebhook(name, value.trim()));
  }
  const fallback = channelKey(variables.AMLHERD_NOTIFY?.trim() ?? '') || undefined;
  if (fallback && !webhooks.has(fallback)) {
    const remedy = 'Give it a name such as team, and put the address in AMLHERD_NOTIFY_ and that name, in capitals.';
    throw badSetting('AMLHERD_NOTIFY', 'It names no channel.', remedy);
  }
  return {
    names: [...webhooks.keys()],
    fallback,
    home: readHome(variables),
    underWay: new Map(),
    async post(channel, event, timeoutMs) {
      const webhook = webhooks.get(channel);
      return webhook ? post(webhook, event, timeoutMs) : 'Its address could not be read from Key Vault.';
    },
  };
}

function readWebhook(variable: string, value: string): Webhook {
  const [, format, address = ''] = /^(?:(slack|teams|json)\+)?(.*)$/s.exec(value) ?? [];
  const url = safeAddress(address);
  if (url) return { url, format: format as Format | undefined };
  throw badSetting(variable, "This is not a webhook's address.", ADDRESS_REMEDY);
}

function readHome(variables: Variables): string | undefined {
  const { AMLHERD_PUBLIC_URL: given, WEBSITE_HOSTNAME: host } = variables;
  if (!given) return host ? `https://${host}` : undefined;
  const url = safeAddress(given.trim());
  if (url) return `${url.origin}${url.pathname}`.replace(/(\/api)?\/?$/, '');
  throw badSetting('AMLHERD_PUBLIC_URL', "This is not the service's address.", ADDRESS_REMEDY);
}

const ADDRESS_REMEDY = 'Give an https address with no user or password in it. Plain http is taken only on loopback.';

function safeAddress(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || url.username || url.password) return undefined;
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)) ? url : undefined;
}

const badSetting = (place: string, message: string, remedy: string): Problem =>
  new Problem('invalid', { code: 'bad_setting', place, message, remedy });

/** The reply's body is not read: it may repeat the address, or never end. */
async function post({ url, format }: Webhook, event: CloudEvent, timeoutMs: number): Promise<string | undefined> {
  const { FORMATS, formatOf } = await import('./formats.ts');
  const body = JSON.stringify(FORMATS[format ?? formatOf(url)](event));
  try {
    const headers = { 'content-type': 'application/json' };
    const signal = AbortSignal.timeout(timeoutMs);
    const reply = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
    await reply.body?.cancel().catch(() => {});
    if (reply.ok) return undefined;
    return `It answered ${reply.status}${reply.status < 400 ? ', and redirects are not followed' : ''}.`;
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    if (name === 'TimeoutError') return `It gave no answer in ${timeoutMs / SECOND} seconds.`;
    return `It could not be reached${cause?.code ? ` (${cause.code})` : ''}.`;
  }
}
