// What a seed picks for a storm: the batch, how its jobs behave, and how unkind everything around it is.
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { OUTAGES } from '../outages.ts';

const STUCK = ['Starting', 'Preparing', 'Queued', 'Finalizing', 'NotResponding'];

const TROUBLED_LIVES = [
  () => scripts.exits(1),
  () => scripts.exits(1),
  () => scripts.outOfMemory(),
  () => scripts.preempted(),
  () => scripts.nodeLost(),
  () => scripts.imagePull(),
  () => scripts.imageRefused(),
  ({ pick }) => scripts.imageBuild(pick([undefined, 'CondaHTTPError: HTTP 000 CONNECTION FAILED for url'])),
  () => scripts.containerStart(),
  () => scripts.throttledMount(),
  () => scripts.canceledByPreemption(),
  () => scripts.brokenGpu(),
  () => scripts.noQuota(),
  () => scripts.quota(),
  () => scripts.missingDataset(),
  () => scripts.failsWithNullError(),
  () => scripts.canceledByPerson(),
  () => scripts.restartsInPlace(8 * MINUTE),
  () => scripts.missesHeartbeats(2 * MINUTE),
  () => scripts.completes(12 * MINUTE),
  () => ({ ...scripts.exits(2), historyLagMs: MINUTE }),
  () => ({ unlisted: true }),
  () => ({ phases: [['Running', 9 * MINUTE]], end: 'vanished' }),
  () => ({ phases: ['NotStarted', 'Provisioning', 'Unknown', 'Paused', 'Running'].map((status) => [status, 9000]) }),
  ({ pick }) => scripts.stuck(pick(STUCK)),
  ({ pick }) => ({ ...scripts.stuck(pick(STUCK)), cancelMs: pick([Infinity, 7 * MINUTE]) }),
];

export function storm({ between, chance, pick, rate }) {
  // A sparse batch spans pages, and has most of its items canceled at once: that crosses pages at little cost.
  const shape = pick([
    ...Array(85).fill('small'),
    ...Array(3).fill('sparse'),
    ...Array(8).fill('adopted'),
    'typo',
    'typo',
    'typo',
    'large',
  ]);
  const large = chance(0.2) ? between(205, 230) : between(25, 50);
  const total = { sparse: between(20, 60), typo: between(51, 70), large }[shape] ?? between(1, 6);
  const job = {
    command: 'python train.py',
    environment: 'azureml:env@latest',
    compute: 'azureml:gpu',
    limits: { timeout: 600 },
  };
  const isSeated = (shape === 'small' || shape === 'sparse') && chance(0.3);
  const rules = [
    { when: { cause: 'out_of_memory' }, set: { compute: 'azureml:large' } },
    { when: { cause: 'timeout' }, scale: { timeout: 2 } },
  ];
  const document = {
    ...(shape === 'adopted'
      ? { adopt: { experiment: 'old' } }
      : { job, matrix: { n: { from: 1, to: total, step: 1 } } }),
    concurrency:
      { large: between(total - 4, 300), typo: between(10, 30), adopted: between(total, 8) }[shape] ?? between(1, 6),
    retry: {
      attempts: between(1, 3),
      interruptions: between(0, 2),
      rules: shape !== 'adopted' && chance(0.3) ? rules : [],
    },
    tolerate: pick([0, 0, 1, '50%']),
    poll: pick(['30s', '1m', '3m']),
    stuck: { preparing: '4m', queued: '5m', finalizing: '3m', not_responding: '3m', cancel_requested: '5m' },
    ...(isSeated && chance(0.6) && { targets: ['gpu', 'spare'].map((compute) => ({ compute, slots: between(1, 3) })) }),
    ...(chance(0.05) && { deadline: '10m' }),
    ...(chance(0.05) && { budget: { node_hours: 0.1 } }),
  };
  const troubled = shape === 'large' ? rate(0.03) : pick([0.1, 0.3, 0.6]);
  const plan = {
    shape,
    total,
    document,
    /** The operator's cap on `gpu`, for which a second batch then competes. */
    cap: isSeated && chance(0.6) ? between(1, 4) : undefined,
    /** How many batches of one group are sent beside it. */
    members: shape === 'small' && chance(0.3) ? between(2, 4) : 0,
    /** Faults stop after this long. */
    stormMs: between(1, 8) * MINUTE,
    life(dice, isStormy) {
      if (isStormy && shape === 'typo') return { ...scripts.exits(1), phases: [['Running', 5 * SECOND]] };
      const usual = { ...scripts.completes(dice.between(1, 60) * SECOND), outrunsCancel: dice.chance(0.2) };
      return isStormy && dice.chance(troubled) ? dice.pick(TROUBLED_LIVES)(dice) : usual;
    },
    azure: {
      errors: rate(0.3),
      lost: rate(0.15),
      hang: rate(0.05),
      slow: rate(0.05),
      late: rate(0.1),
      twice: rate(0.1),
      omit: rate(0.4),
      latencyMs: pick([0, SECOND]),
      lagMs: pick([0, 30 * SECOND, 3 * MINUTE]),
      pageSize: pick([3, 50]),
      throttle: chance(0.5),
      stranger: rate(0.9),
      outage: chance(0.4) ? pick(OUTAGES) : undefined,
      outageFromMs: between(0, 60) * SECOND,
      outageUntilMs: between(70, 400) * SECOND,
    },
    /** Shares of ledger writes, ledger calls and activities. */
    process: { crash: rate(0.04), storeError: rate(0.03), stall: rate(0.02), twice: rate(0.15), thrown: rate(0.05) },
    commands: between(0, 6),
    hasSquatter: chance(0.15),
  };
  const ranked = shape !== 'large' && chance(0.25) ? withMetric(plan, { chance, pick }) : plan;
  return chance(0.4) ? withThen(ranked, job, { pick }) : ranked;
}

/** Tolerant, so that the merge's turn often comes while the storm lasts. */
function withThen(plan, job, { pick }) {
  const then = { ...job, command: 'python merge.py ${{inputs.manifest}}' };
  return {
    ...plan,
    stormMs: 2 * plan.stormMs,
    document: { ...plan.document, then, tolerate: pick([0, 1, '50%', '50%', 600]) },
  };
}

/** The same storm, over a batch that ranks its items, and may stop some early or choose them by results. */
function withMetric(plan, { chance, pick }) {
  const metric = { name: 'loss', goal: 'minimize', ...(chance(0.3) && { regex: 'loss=(\\S+)' }) };
  const stopping = chance(0.5) && { early_stopping: { type: 'median_stopping' } };
  const searches = [
    { total: plan.total, search: { method: 'bayesian', count: plan.total, initial: 2 } },
    { total: 7, search: { method: 'halving', resource: 'epochs', min: 1, max: 4, rate: 2 } },
  ];
  const { total = plan.total, search } = plan.shape === 'small' ? pick([{}, ...searches]) : {};
  const space = search && { search, matrix: { n: { type: 'uniform', min_value: 0, max_value: 1 } } };
  function life(dice, isStormy) {
    const loss = [3, 2, 1].map((step) => (dice.chance(0.05) ? Number.NaN : step * dice.between(1, 99)));
    const logged = { metrics: { loss }, log: loss.map((value) => `loss=${value}\n`).join('') };
    return { ...(dice.chance(0.9) && logged), metricsLagMs: dice.pick([0, 20 * SECOND]), ...plan.life(dice, isStormy) };
  }
  return { ...plan, total, document: { ...plan.document, metric, ...stopping, ...space }, life };
}
