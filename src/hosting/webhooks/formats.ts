// The body that each kind of webhook takes. Whatever a user or a job wrote goes where the service reads no markup.
import { type Message, messageOf, type Told } from '../../core/views/message.ts';
import type { CloudEvent } from '../../engine/services.ts';

export const FORMATS = {
  slack: (event: CloudEvent): object => forSlack(messageOf(event.data as Told)),
  teams: (event: CloudEvent): object => forTeams(messageOf(event.data as Told)),
  json: (event: CloudEvent): object => event,
};

export type Format = keyof typeof FORMATS;

/** A Teams workflow is a flow of Power Automate's, whose older addresses look like those of any Logic App. */
export function formatOf({ hostname }: URL): Format {
  if (/^hooks\.slack(-gov)?\.com$/.test(hostname)) return 'slack';
  return /\.(webhook\.office\.com|logic\.azure\.(com|us)|api\.powerplatform\.com)$/.test(hostname) ? 'teams' : 'json';
}

/** Slack reads `<!channel>` and `<@U1>` as mentions, and these three escapes everywhere. */
function forSlack({ title, lines, link }: Message): object {
  const escaped = (text: string): string =>
    text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const plain = (text: string): object => ({ type: 'plain_text', text: escaped(text), emoji: false });
  const linked = { type: 'section', text: { type: 'mrkdwn', text: `<${escaped(link ?? '')}|Open>`, verbatim: true } };
  return {
    text: escaped(title),
    blocks: [
      { type: 'header', text: plain(title) },
      ...lines.map((line) => ({ type: 'section', text: plain(line) })),
      ...(link ? [linked] : []),
    ],
  };
}

/** A `TextBlock` is read as Markdown, and a `TextRun` is not. Nobody is mentioned by a card that lists no entities. */
function forTeams({ title, isGood, lines, link }: Message): object {
  const run = (text: string, style = {}): object => ({
    type: 'RichTextBlock',
    inlines: [{ type: 'TextRun', text, ...style }],
  });
  const heading = run(title, { size: 'Medium', weight: 'Bolder', color: isGood ? 'Good' : 'Attention' });
  const content = {
    type: 'AdaptiveCard',
    version: '1.2',
    body: [heading, ...lines.map((line) => run(line))],
    actions: link ? [{ type: 'Action.OpenUrl', title: 'Open', url: link }] : [],
  };
  return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] };
}
