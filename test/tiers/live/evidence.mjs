// Keeps the replies that the live suite sees, in a form that can be sent to strangers. A reply keeps its shape, but
// text survives only under the keys listed here, and even that is masked.
import { createDefaultHttpClient } from '@azure/core-rest-pipeline';
import { redact } from '../../../dist/src/core/base/redact.js';

const TELLING_KEYS =
  /^(code|error_code|message|messageFormat|status|cause|log|cancelationReason|componentName|uri|assetId|family|vmSize|vmPriority|unit|mode|\w*(type|state|utc|At))$/i;
const TELLING_HEADERS = /^(content-type|retry-after|x-ms-error-code|x-ms-ratelimit-.*)$/;

/** What stands under these keys is a name, and is masked in every message too. */
const NAMING_KEYS = /^(accountName|containerName|createdBy|lastModifiedBy|userName|upn|target|owner|amlherd_owner)$/;

const PATTERNS = [
  [/\beyJ[\w-]+\.[\w.-]+/g, '<token>'],
  [/\b(?!azureml:)([a-z]+:\/\/)[^\s/"']+/gi, '$1<host>'],
  [/\?[\w$-]+=[^\s"']*/g, '?<query>'],
  [/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, '<address>'],
  [/\b[\w-]+(\.[\w-]+)*\.(azurecr\.\w+|windows\.net|azure\.\w+|azureml\.ms|\w*cloudapi\.\w+)\b/gi, '<host>'],
  [/\b\d{1,3}(\.\d{1,3}){3}\b/g, '<host>'],
  [/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24,}/gi, '<id>'],
  [/[A-Za-z\d+]{40,}={0,2}/g, '<token>'],
  [
    /\/(resourceGroups|workspaces|computes|datastores|environments|registries|userAssignedIdentities)\/[^\s/"']+/gi,
    '/$1/<name>',
  ],
];

export class Evidence {
  #names = new Set();
  /** By their text, so that a reply that is polled for is kept once. */
  #replies = new Map();

  /** Words that must not be saved, such as the workspace's name. */
  hide(...names) {
    for (const name of names) if (name && typeof name === 'string') this.#names.add(name);
  }

  /** A client for `Workspace` that notes each reply. Nothing of a request is kept but its method and its path. */
  recording(client = createDefaultHttpClient()) {
    const sendRequest = async (request) => {
      for (const header of ['authorization', 'x-azureml-token'])
        this.hide(request.headers.get(header)?.split(' ').at(-1));
      const response = await client.sendRequest(request);
      const { status, headers, bodyAsText } = response;
      const url = new URL(request.url);
      this.hide(url.host, url.host.split('.blob.')[0], url.searchParams.get('sig'));
      // A path in storage starts with the name of a container or an account.
      const path = request.headers.has('x-ms-version') ? url.pathname.replace(/^\/[^/]+/, '/<name>') : url.pathname;
      const reply = { method: request.method, path, status, body: parsed(bodyAsText) };
      this.#replies.set(JSON.stringify(reply), { ...reply, headers: headers.toJSON() });
      return response;
    };
    return { sendRequest };
  }

  /** The file's text. `findings` are in our own words and Azure's; `attempts` are as results show them. */
  toText(findings, attempts) {
    const replies = [...this.#replies.values()];
    JSON.stringify([replies, attempts], (key, value) => {
      if (NAMING_KEYS.test(key)) this.hide(value);
      return value;
    });
    const mask = masker([...this.#names]);
    const shape = (value, path) => {
      if (Array.isArray(value)) return value.map((each) => shape(each, path));
      if (value && typeof value === 'object') {
        return Object.fromEntries(Object.entries(value).map(([key, each]) => [mask(key), shape(each, [...path, key])]));
      }
      return typeof value !== 'string' ? value : isTelling(value, path) ? mask(value) : '<text>';
    };
    const saved = {
      findings: findings.map(({ seen, ...finding }) => ({ ...finding, seen: seen && mask(seen) })),
      attempts: shape(attempts, []),
      replies: replies.map(({ method, path, status, headers, body }) => ({
        request: `${method} ${mask(path)}`,
        status,
        headers: Object.fromEntries(
          Object.entries(headers).map(([name, value]) => [name, TELLING_HEADERS.test(name) ? value : '<text>']),
        ),
        body: shape(body, []),
      })),
    };
    return `${JSON.stringify(saved, null, 1)}\n`;
  }
}

/** Keys below `tags` are the user's own. The names of quotas and of machine sizes are Azure's. */
const isTelling = (text, path) =>
  !path.includes('tags') &&
  (TELLING_KEYS.test(path.at(-1) ?? '') || path.slice(-2).join() === 'name,value' || /^Standard_\w+$/.test(text));

function masker(names) {
  const longestFirst = names.sort((a, b) => b.length - a.length).map((name) => name.replace(/\W/g, '\\$&'));
  const anyName = new RegExp(`(?<![a-z\\d])(${longestFirst.join('|') || '$.'})(?![a-z\\d])`, 'gi');
  return (text) =>
    PATTERNS.reduce(
      (masked, [pattern, mark]) => masked.replace(pattern, mark),
      redact(text.replace(anyName, '_name_')),
    );
}

function parsed(text) {
  try {
    return text ? JSON.parse(text) : null;
  } catch {
    return text;
  }
}
