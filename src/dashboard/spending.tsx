// Where a batch's jobs ran, and which it was spared.
import type { JSX } from 'preact';
import type { Overview } from '../core/views/overview/overview.ts';
import { Card, ItemLinks } from './parts.tsx';
import { linkToOnly } from './place.ts';
import { figure, plural, roughly } from './words.ts';

export function Targets({ overview: { targets } }: { overview: Overview }): JSX.Element | null {
  if (targets.length === 0) return null;
  return (
    <Card title="Targets" aside="Attempts on each">
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {['Compute', 'Live', 'Succeeded', 'Failed', 'Node-hours'].map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {targets.map(({ compute, slots, running, succeeded, failed, nodeHours }) => (
              <tr key={compute}>
                <td>
                  <a href={linkToOnly({ where: `compute=${compute}` })}>{compute}</a>
                </td>
                <td>
                  {figure(running)} {slots && <span class="muted">of {figure(slots)}</span>}
                </td>
                <td>{figure(succeeded)}</td>
                <td class={failed > 0 ? 'bad' : undefined}>{figure(failed)}</td>
                <td>{roughly(nodeHours)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}

export function Reuse({ overview: { summary, stage } }: { overview: Overview }): JSX.Element | null {
  const { reused = 0 } = summary;
  const notReused = summary.notReused?.filter((group) => group.stage === stage) ?? [];
  if (reused === 0 && notReused.length === 0) return null;
  return (
    <Card title="Reuse">
      <ul class="reasons">
        <li>
          <a href={linkToOnly({ where: 'reused=yes' })}>{plural(reused, 'item')}</a> took over the job of an earlier
          batch.
        </li>
        {notReused.map(({ reason, message, count, items }) => (
          <li key={reason}>
            {plural(count, 'item')} had to run: {message}
            <ItemLinks count={count} items={items} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
