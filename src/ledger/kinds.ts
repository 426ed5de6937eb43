// Each kind of record has a format number of its own. Raise it, by adding an upgrade, whenever an earlier release would
// misread the record. A new optional field that it may ignore needs none.

import type { Seating } from '../core/admission/seats.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import { CAUSES } from '../core/batch/batch.ts';
import type { Landed } from '../core/schedules/blobs.ts';
import type { Firing } from '../core/schedules/firings.ts';
import type { ScheduleState } from '../core/schedules/schedule.ts';
import type { TriggerState } from '../core/schedules/trigger.ts';
import {
  type Announcement,
  type Grant,
  type Head,
  ORDER_KINDS,
  type Order,
  type PollState,
  type StageState,
} from '../core/state/head.ts';
import { type Attempt, type End, type Failure, ITEM_STATES, type Item } from '../core/state/item.ts';
import type { Page } from '../core/state/page.ts';
import type { Leader } from '../core/state/steering.ts';
import type { Tally } from '../core/state/tally.ts';
import type { Silence } from '../core/state/target.ts';
import { claimFromFormat1, headFromFormat1, pageFromFormat1, scheduleFromFormat1 } from './format-1.ts';
import type {
  AdoptedJob,
  Arrival,
  Claim,
  Deleting,
  Gathering,
  Group,
  Launch,
  Lease,
  Marker,
  Notice,
  Poisoned,
  ResolvedSource,
  Template,
  Tombstone,
} from './records.ts';
import { fields, flag, listOf, mapOf, number, oneOf, optional, type Shape, text } from './shape.ts';
import type { Kind } from './table.ts';

const anyMap = fields({});
const workspace = fields<WorkspaceId>({ subscriptionId: text, resourceGroup: text, name: text });

const attempt = fields<Attempt>({
  job: text,
  revision: text,
  target: text,
  recordedAt: number,
  status: optional(text),
  end: optional(
    fields<End>({ at: number, failure: optional(fields<Failure>({ cause: oneOf(CAUSES), message: text })) }),
  ),
});

const item = fields<Item>({
  number,
  params: anyMap,
  template: number,
  state: oneOf(ITEM_STATES),
  attempts: listOf(attempt),
});

const page = fields<Page>({
  number,
  items: listOf(item),
  packs: optional(listOf(item)),
  orders: number,
  grant: number,
});

const tally = fields<Tally>({
  version: number,
  orders: number,
  grant: number,
  counts: mapOf(number),
  jobs: number,
  endedJobs: number,
  nodeMs: number,
});

const policy = { concurrency: number, retry: anyMap, poll: text, stuck: anyMap };

const head: Shape = fields<Head>({
  id: text,
  name: text,
  owner: text,
  content: text,
  workspace,
  token: text,
  createdAt: number,
  total: number,
  revision: text,
  prepared: flag,
  notReused: optional(mapOf(fields({ count: number, items: listOf(number) }))),
  policy: fields(policy),
  steering: optional(fields({ metric: anyMap, done: anyMap, leaders: listOf(fields<Leader>({ item })) })),
  stages: optional(
    listOf(fields<StageState>({ name: text, needs: listOf(text), phase: text, run: optional((run) => head(run)) })),
  ),
  opening: fields<Head['opening']>({ number, at: number, nodeMsBefore: number }),
  orders: listOf(fields<Order>({ number, kind: oneOf(ORDER_KINDS), items: optional(listOf(number)) })),
  lastOrder: number,
  requests: listOf(text),
  paused: flag,
  commands: number,
  end: optional(fields({ at: number, verdict: oneOf(['succeeded', 'failed', 'canceled']) })),
  outbox: listOf(fields<Announcement>({ opening: number, summary: anyMap })),
  tallies: mapOf(tally),
  grants: mapOf(fields<Grant>({ number, slots: number })),
  lastGrant: number,
  look: fields<PollState>({
    at: number,
    pauseMs: number,
    restUntil: number,
    visiting: listOf(number),
    left: listOf(number),
  }),
  roundAt: number,
  meteredAt: number,
  busyAt: mapOf(number),
  silent: optional(mapOf(fields<Silence>({ reason: text, since: number, knockAt: number }))),
  troubles: mapOf(text),
  setbacks: listOf(anyMap),
  driver: fields<Head['driver']>({ number, dueAt: number, hasRun: flag }),
});

const batch = fields({ name: text, jobs: listOf(fields({ type: text })), ...policy });

const starter = {
  name: text,
  paused: flag,
  through: number,
  pending: listOf(number),
  firings: listOf(fields<Firing>({ slot: number })),
};

const blobs = listOf(fields<Landed>({ url: text, address: text, path: text, etag: text, order: text }));

/** In format 1 a record holds its own rows. In format 2 it may still, or it may name records of rows. */
const keepingItsRows = (record: unknown): unknown => record;

export const KINDS = {
  head: { shape: head, upgrades: [headFromFormat1] },
  claim: { shape: fields<Claim>({ head }), upgrades: [claimFromFormat1] },
  page: { shape: page, upgrades: [pageFromFormat1] },
  shelf: { isDisposable: true, shape: mapOf(tally) },
  request: { shape: anyMap },
  spec: { shape: batch, upgrades: [keepingItsRows] },
  rows: { shape: fields({ lines: text }) },
  launch: { shape: fields<Launch>({ stage: text, values: mapOf(text), inputs: text }) },
  references: { shape: mapOf(text) },
  stamps: { isDisposable: true, shape: mapOf(text) },
  resolvedSource: {
    shape: fields<ResolvedSource>({
      files: mapOf(listOf(text)),
      jobs: optional(listOf(fields<AdoptedJob>({ job: text, status: text, params: anyMap }))),
    }),
    upgrades: [keepingItsRows],
  },
  marker: { shape: fields<Marker>({ batch: text, opening: number, at: number }) },
  tombstone: {
    isDisposable: true,
    shape: fields<Tombstone>({
      workspace,
      jobs: listOf(text),
      sites: optional(mapOf(text)),
      until: number,
      deleting: optional(
        fields<Deleting>({
          request: anyMap,
          opening: number,
          total: number,
          done: number,
          refused: number,
          busyUntil: number,
        }),
      ),
    }),
  },
  hint: { shape: fields({ at: number }) },
  adopters: { isDisposable: true, shape: listOf(text) },
  group: { shape: fields<Group>({ turns: number, members: listOf(fields({ batch: text, turn: number })) }) },
  seating: { isDisposable: true, shape: fields<Seating>({ seats: mapOf(number), queue: mapOf(anyMap) }) },
  lease: {
    isDisposable: true,
    shape: fields<Lease>({
      holder: text,
      until: number,
      pid: optional(number),
      host: optional(text),
      isLocked: optional(flag),
    }),
  },
  template: { shape: fields<Template>({ name: text, publishedAt: text, batch }) },
  schedule: {
    shape: fields<ScheduleState>({ ...starter, schedule: fields({ cron: text, timezone: text, batch: anyMap }) }),
    upgrades: [scheduleFromFormat1],
  },
  trigger: {
    shape: fields<TriggerState>({ ...starter, trigger: fields({ prefix: text, gather: text, batch: anyMap }) }),
  },
  arrival: { shape: fields<Arrival>({ blobs }) },
  gathering: { shape: fields<Gathering>({ blobs, arrivals: listOf(text) }) },
  seen: { shape: mapOf(number) },
  notice: {
    isDisposable: true,
    shape: fields<Notice>({ channel: text, batch: text, event: anyMap, at: number, dueAt: number, failures: number }),
  },
  poisoned: { shape: fields<Poisoned>({ at: number, text }) },
} satisfies Record<string, Kind>;
