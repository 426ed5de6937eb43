// What a seed picks for an ordeal: a story of a few small batches, and hardships that last for hours or for good.
import { HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { drawHardship, drawRegional } from './hardships.ts';
import { STORIES } from './stories.ts';

const WHEN_SPREAD = [
  'regions',
  'regions',
  'regions',
  'regions',
  'limits',
  'limits',
  'caps',
  'reuse',
  'deletion',
  'shelves',
];

/** The story of stages is told only when it is asked for, and that of regions only with several workspaces. */
export function ordeal(dice, isOfStages, isSpread) {
  const { between, chance, pick, rate } = dice;
  const others = Object.keys(STORIES).filter((name) => name !== 'stages' && name !== 'regions');
  const story = isOfStages ? 'stages' : pick(isSpread ? WHEN_SPREAD : ['limits', 'limits', 'limits', ...others]);
  const { runMinutes, failing = 0, isCapped, mayDamage } = STORIES[story];
  const draw = () => (isSpread && chance(0.85) ? drawRegional(dice) : drawHardship(dice, mayDamage));
  const hardships = Array.from({ length: pick(isSpread ? [1, 1, 2] : [0, 1, 1, 1, 1, 2]) }, draw);
  const mayCrash = chance(0.3);
  return {
    story,
    hardships: hardships.filter((each, at) => at === 0 || !clashes(each, hardships[0])),
    cap: isCapped ? between(1, 3) : undefined,
    /** What all of the story's batches have in common. */
    document: {
      concurrency: between(4, 6),
      retry: { attempts: story === 'adoption' ? 2 : 1, interruptions: 1 },
      poll: '5m',
    },
    life(lives) {
      const { phases } = scripts.completes(lives.between(...runMinutes) * MINUTE);
      const loss = [3, 2, 1].map((step) => step * lives.between(1, 99));
      return { ...(lives.chance(failing) && scripts.exits()), phases, metrics: { loss } };
    },
    azure: { lagMs: pick([0, MINUTE]), latencyMs: pick([0, SECOND]), lost: rate(0.05), late: rate(0.05) },
    process: { crash: mayCrash ? rate(0.02) : 0, twice: rate(0.03), storeError: 0, stall: 0, thrown: 0 },
    /** Reads take a moment too, so that commands interleave anyhow. */
    isRacy: story === 'deletion' || story === 'adoption',
    /** A hardship that is for good is watched for this long. */
    watchMs: 1.5 * HOUR,
  };
}

/** The end of one would put the other right too. */
const clashes = (a, b) => a.kind === b.kind && (a.where === b.where || a.where === undefined || b.where === undefined);
