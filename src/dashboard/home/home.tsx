// The first page: what needs an eye, then every batch, then what will start more.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Outlook } from '../../core/views/overview/overview.ts';
import { BATCH_STATES, type Summary } from '../../core/views/types.ts';
import { Loading, Trouble } from '../parts.tsx';
import { go, linkWith, place } from '../place.ts';
import { type List, pathOf } from '../service.ts';
import { useLive } from '../use-live.ts';
import { BatchList } from './batch-list.tsx';
import { Schedules } from './schedules.tsx';

const PAGE_LENGTH = 20;
const FAILED_SHOWN = 5;
const TYPING_MS = 250;

export function Home(): JSX.Element {
  const { name, owner, state, pages } = place.use();
  const cursors = pages?.split(' ') ?? [];
  const query = { name, owner, state, limit: PAGE_LENGTH, cursor: cursors.at(-1) };
  const { value: list, trouble, isOutdated } = useLive<List<Summary>>(pathOf(['batches'], query));
  const { value: outlook, trouble: noOutlook } = useLive<Outlook>('outlook');
  useEffect(() => {
    document.title = 'amlherd';
  }, []);

  const isNarrowed = Boolean(name || owner || state);
  const next = list?.nextLink && new URL(list.nextLink).searchParams.get('cursor');
  const turnTo = (to: string[]): void => go({ pages: to.join(' ') });
  return (
    <>
      <div class="heading">
        <h1>Batches</h1>
        <Search owners={[...(list?.value ?? []), ...(outlook?.unfinished ?? [])].map((each) => each.owner)} />
      </div>
      <Trouble text={trouble ?? noOutlook} />
      {list?.warnings?.map((warning) => (
        <Trouble key={warning} text={warning} />
      ))}
      {/* Without the outlook, an interrupted batch would pass for a running one. */}
      {!list || !(outlook || noOutlook) ? (
        !trouble && <Loading trouble={undefined} />
      ) : list.value.length === 0 ? (
        <NoBatches isNarrowed={isNarrowed || cursors.length > 0} />
      ) : (
        <>
          {outlook && next && !isNarrowed && cursors.length === 0 && <InSight outlook={outlook} />}
          <BatchList label="Newest first" batches={list.value} abandoned={outlook?.abandoned} isOutdated={isOutdated} />
        </>
      )}
      {(next || cursors.length > 0) && (
        <nav class="pager" aria-label="Pages of batches">
          <button type="button" disabled={cursors.length === 0} onClick={() => turnTo(cursors.slice(0, -1))}>
            Newer
          </button>
          <button type="button" disabled={!next || isOutdated} onClick={() => next && turnTo([...cursors, next])}>
            Older
          </button>
        </nav>
      )}
      <Schedules outlook={outlook} />
    </>
  );
}

/** Once there is more than a page of batches, the unfinished and the failed ones stand above the rest. */
function InSight({ outlook: { unfinished, abandoned } }: { outlook: Outlook }): JSX.Element {
  const path = pathOf(['batches'], { state: 'failed', since: '7d', limit: FAILED_SHOWN });
  const { value: failed, trouble } = useLive<List<Summary>>(path, true);
  const failedNow = failed?.value.filter(({ id }) => !unfinished.some((each) => each.id === id)) ?? [];
  return (
    <>
      {unfinished.length > 0 && <h2>Unfinished</h2>}
      <BatchList label="Unfinished" batches={unfinished} abandoned={abandoned} />
      {failedNow.length > 0 && (
        <h2>
          Failed lately <a href={linkWith({ state: 'failed' })}>All that failed</a>
        </h2>
      )}
      <Trouble text={trouble} />
      <BatchList label="Failed" batches={failedNow} />
      <h2>Newest first</h2>
    </>
  );
}

function Search({ owners }: { owners: string[] }): JSX.Element {
  const { state = '' } = place.use();
  return (
    <search class="filters">
      <Field field="name" label="Part of a name" />
      <Field field="owner" label="Owner" choices={[...new Set(owners)]} />
      <select
        aria-label="State of the batches shown"
        value={state}
        onChange={({ currentTarget }) => go({ state: currentTarget.value, pages: undefined })}
      >
        <option value="">any state</option>
        {BATCH_STATES.map((each) => (
          <option key={each}>{each}</option>
        ))}
      </select>
    </search>
  );
}

/** It searches as the user types. All that is typed in one go is one step for Back. */
function Field({ field, label, choices }: { field: 'name' | 'owner'; label: string; choices?: string[] }): JSX.Element {
  const asked = place.use()[field] ?? '';
  const [typed, setTyped] = useState(asked);
  const sent = useRef<string | undefined>(undefined);
  useEffect(() => {
    if (asked === sent.current) return;
    sent.current = undefined;
    setTyped(asked);
  }, [asked]);
  useEffect(() => {
    if (typed.trim() === (place.get()[field] ?? '')) return;
    const timer = setTimeout(() => {
      location[sent.current === undefined ? 'assign' : 'replace'](
        linkWith({ [field]: typed.trim(), pages: undefined }),
      );
      sent.current = typed.trim();
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <>
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        list={choices && `${field}s`}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      {choices && (
        <datalist id={`${field}s`}>
          {choices.map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      )}
    </>
  );
}

function NoBatches({ isNarrowed }: { isNarrowed: boolean }): JSX.Element {
  return isNarrowed ? (
    <p class="card empty">
      No batch fits. <a href="#batches">Show all</a>
    </p>
  ) : (
    <div class="card empty">
      <h2>No batches yet</h2>
      <p>
        Start one, and it appears here. Add <code>--local</code> to try it without Azure.
      </p>
      <pre>{'amlherd init\namlherd run batch.yml'}</pre>
    </div>
  );
}
