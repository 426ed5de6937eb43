// An ordeal: a story is told while hardships come and perhaps go, and each feature is held to its promise.
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { watchDeletion } from '../checks/deletion.ts';
import { watchProgress } from '../checks/progress.ts';
import { checkIsolation, watchAdoption, watchReuse } from '../checks/sharing.ts';
import { watchStopping } from '../checks/stopping.ts';
import { watchFailover } from '../checks/workspaces.ts';
import { HARDSHIPS } from './hardships.ts';
import { STORIES } from './stories.ts';
import { userOf } from './user.ts';

/** How often the sweeper runs, and the promises are looked at. */
const TICK_MS = 5 * MINUTE;

/** Far more than the slowest story needs once nothing holds it up. */
const CALM_LIMIT_MS = 24 * HOUR;

export async function playOrdeal(stage) {
  const { plan, clock, azure, records, invariants, events } = stage;
  const story = STORIES[plan.story];
  story.prepare?.(stage);
  await stage.open(TICK_MS);
  azure.setFaults(plan.azure);
  stage.isStormy = true;

  const hardships = new Hardships(stage);
  const stopping = watchStopping(stage, hardships);
  const deletion = watchDeletion(stage, hardships);
  const progress = watchProgress(stage, hardships);
  const failover = watchFailover(stage, hardships);
  watchReuse(stage);
  watchAdoption(stage, hardships);
  const user = userOf(stage, { stopping, deletion });

  async function watchUntil(isDone, limitMs = Infinity) {
    for (const limit = clock.now() + limitMs; !invariants.violation && !isDone() && clock.now() < limit; ) {
      await clock.sleep(TICK_MS);
      for (const { look } of [stopping, deletion, progress, failover]) look();
    }
  }
  const mustEnd = () => records.all('heads').filter(({ id }) => !hardships.now('holdsUp', id));
  const markersOf = (id) => records.all('unfinished').filter(({ batch }) => batch === id);

  let isTold = false;
  const telling = story.tell(user, stage);
  const told = Promise.all([telling, ...plan.hardships.map((each) => hardships.inflict(each, telling))]);
  void told.then(() => {
    isTold = true;
  });
  await watchUntil(() => isTold);
  stage.isStormy = false;
  await watchUntil(() => mustEnd().every(({ id }) => markersOf(id).length === 0), CALM_LIMIT_MS);

  await checkIsolation(stage, hardships, user, watchUntil);
  await watchUntil(deletion.isSettled, HOUR);
  deletion.checkEnd();
  for (const { id } of mustEnd()) invariants.checkEnd({ batch: id, events, markers: markersOf(id) });
}

/** The hardships of one run, and when each was in force. */
class Hardships {
  #stage;
  #begun = [];
  #victim;

  constructor(stage) {
    this.#stage = stage;
    this.#victim = new Promise((resolve) => stage.records.onStored('heads', ({ id }) => resolve(id)));
  }

  /** Resolves once the hardship is over, or has been watched for long enough. */
  async inflict(drawn, telling) {
    const { clock, plan, azure, figures, note } = this.#stage;
    // Crashes may keep a story from ever starting a batch.
    const victim = await Promise.race([this.#victim, telling]);
    if (!victim) return;
    await clock.sleep(drawn.afterMs);
    const hardship = {
      ...drawn,
      workspace: azure.all[drawn.where] ?? azure,
      victim,
      from: clock.now(),
      until: Infinity,
    };
    this.#begun.push(Object.assign(hardship, await HARDSHIPS[drawn.kind](this.#stage, hardship, victim)));
    note(`${drawn.kind} begins ${hardship.key ?? ''}`);
    figures.hardships++;
    if (!hardship.end) return;
    await clock.sleep(Number.isFinite(drawn.lastsMs) ? drawn.lastsMs : plan.watchMs);
    if (!Number.isFinite(drawn.lastsMs)) return;
    await hardship.end();
    hardship.until = clock.now();
    note(`${drawn.kind} ends`);
  }

  hasDamaged(record) {
    return this.#begun.some(({ key }) => key === record);
  }

  /** Those that have begun, if there are two. */
  pair() {
    return this.#begun.length > 1 ? this.#begun : [];
  }

  inForce() {
    return this.#begun.filter(({ until }) => until === Infinity);
  }

  now(effect, batch) {
    return this.inForce().some((hardship) => hardship[effect]?.(batch));
  }

  hasMet(workspace) {
    return this.#meeting(workspace).length > 0;
  }

  /** Without a workspace, all that have begun. */
  #meeting(workspace) {
    return this.#begun.filter((each) => !workspace || each.where === undefined || each.workspace === workspace);
  }

  /** The last moment at which a hardship had that effect on the batch, or on its jobs in one workspace. */
  lastAt(effect, batch, workspace) {
    const ends = this.#meeting(workspace)
      .filter((hardship) => hardship[effect]?.(batch))
      .map(({ until }) => until);
    return Math.min(this.#stage.clock.now(), Math.max(0, ...ends));
  }
}
