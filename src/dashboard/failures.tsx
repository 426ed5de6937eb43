import type { JSX } from 'preact';
import type { Overview } from '../core/views/overview/overview.ts';
import { Card } from './parts.tsx';
import { linkTo } from './place.ts';
import { causeInWords, figure, someOf } from './words.ts';

const ITEMS_LINKED = 5;

export function Failures({ batch, failures }: { batch: string; failures: Overview['failures'] }): JSX.Element | null {
  if (failures.of === 0) return null;
  return (
    <Card title="Failures" aside={`${someOf(failures.shown.length, failures.of, 'kind')}, by each item's last attempt`}>
      <ul class="failures">
        {failures.shown.map(({ cause, message, count, items }) => (
          <li key={`${cause} ${message}`}>
            <b>{figure(count)} ×</b>
            <span class="badge" data-tone="failed">
              {causeInWords(cause)}
            </span>
            <span class="code message">{message}</span>
            <span class="items muted">
              {count === 1 ? 'item' : 'items'}
              {items.slice(0, ITEMS_LINKED).map((item) => (
                <a key={item} href={linkTo({ batch, item })} aria-label={`Item ${item}`}>
                  {item}
                </a>
              ))}
              {count > ITEMS_LINKED && '…'}
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
