import type { JSX } from 'preact';
import type { Overview } from '../../core/views/overview/overview.ts';
import { Card, ItemLinks } from '../parts.tsx';
import { linkToOnly } from '../place.ts';
import { causeInWords, figure, someOf } from '../words.ts';

export function Failures({ failures }: { failures: Overview['failures'] }): JSX.Element | null {
  if (failures.of === 0) return null;
  return (
    <Card title="Failures" aside={`${someOf(failures.shown.length, failures.of, 'kind')}, by each item's last attempt`}>
      <ul class="failures">
        {failures.shown.map(({ kind, cause, message, count, items }) => (
          <li key={kind}>
            <b>{figure(count)} ×</b>
            <span class="badge" data-tone="failed">
              {causeInWords(cause)}
            </span>
            <span class="code message">{message}</span>
            <ItemLinks count={count} items={items} all={linkToOnly({ failure: kind })} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
