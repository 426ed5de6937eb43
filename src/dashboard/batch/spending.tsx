// Where a batch's jobs ran, what they carried, and which it was spared.
import type { ComponentChildren, JSX } from 'preact';
import { siteOf, withoutSite } from '../../core/base/site.ts';
import { moneyInWords } from '../../core/batch/prices.ts';
import { targetStateInWords } from '../../core/views/money.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { Badge, Card, ItemLinks } from '../parts.tsx';
import { linkToOnly } from '../place.ts';
import { figure, lasting, moment, plural, roughly, someOf, workspaceInWords } from '../words.ts';

export function Targets({ overview: { targets, summary } }: { overview: Overview }): JSX.Element | null {
  if (targets.length === 0) return null;
  const { currency } = summary;
  const shown = targets.map((use) => ({
    ...use,
    target: summary.targets?.find(({ compute }) => compute === use.compute),
  }));
  const isPriced = targets.some(({ cost }) => cost !== null);
  const isSpread = summary.targets?.some(({ workspace }) => workspace);
  const headings = ['Compute', 'State', isPriced && 'Estimated cost', 'Live', 'Succeeded', 'Failed', 'Node-hours'];
  return (
    <Card title="Targets" aside="Jobs on each">
      <Table headings={headings.flatMap((heading) => heading || [])}>
        {shown.map(({ compute, target, slots, running, succeeded, failed, nodeHours, cost }) => (
          <tr key={compute}>
            <td>
              <a href={linkToOnly({ where: `compute=${compute}` })} title={compute}>
                {withoutSite(compute)}
                {isSpread && <small class="workspace">in {workspaceInWords(siteOf(compute), summary)}</small>}
              </a>
            </td>
            <td class={target?.reason ? 'bad' : undefined}>{target && targetStateInWords(target, summary)}</td>
            {isPriced && <td>{cost === null ? <span class="muted">unknown</span> : moneyInWords(cost, currency)}</td>}
            <td>
              {figure(running)} {slots && <span class="muted">of {figure(slots)}</span>}
            </td>
            <td>{figure(succeeded)}</td>
            <td class={failed > 0 ? 'bad' : undefined}>{figure(failed)}</td>
            <td>{roughly(nodeHours)}</td>
          </tr>
        ))}
      </Table>
      {summary.targets?.map(
        ({ compute, reason, until }) =>
          reason && (
            <p key={compute} class="muted">
              {compute}: {reason} {until && !summary.endedAt && `It rests until ${moment(until)}.`}
            </p>
          ),
      )}
    </Card>
  );
}

export function Packs({ overview: { packs, summary } }: { overview: Overview }): JSX.Element | null {
  if (packs.of === 0) return null;
  return (
    <Card title="Packs" aside={`${someOf(packs.shown.length, packs.of, 'job')}, live and latest first`}>
      <Table headings={['Job', 'Items sent', 'State', 'Queued', 'Ran for']}>
        {packs.shown.map(({ job, size, outcome, reason, submittedAt, startedAt, endedAt }) => (
          <tr key={job}>
            <td>
              <a class="code" href={linkToOnly({ where: `pack=${job}` })} title={job}>
                {job.replace(summary.id, '…')}
              </a>
            </td>
            <td>{figure(size)}</td>
            <td>
              <Badge state={outcome === 'running' && startedAt === endedAt ? 'queued' : outcome} />
              <span class="muted reason">{reason}</span>
            </td>
            <td>{lasting(startedAt - submittedAt)}</td>
            <td>{endedAt > startedAt && lasting(endedAt - startedAt)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Table({ headings, children }: { headings: string[]; children: ComponentChildren }): JSX.Element {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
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
