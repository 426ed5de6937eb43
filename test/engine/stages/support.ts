import { scripts } from '../../support/doubles/azure.ts';
import { JOB } from '../../support/world.ts';
import { STORE, worldWithFiles } from '../then/support.ts';

export { STORE };
export const SCORE = { name: 'score', goal: 'maximize', regex: 'score=(\\S+)' };

export const running = (command, more) => ({ ...JOB, command, ...more });
export const WRITES = { outputs: { out: { type: 'uri_folder' } } };
export const reading = (path, more) =>
  running('python read.py ${{inputs.it}}', { inputs: { it: { type: 'uri_file', path } }, ...more });

/** Three items, of which the one with the highest `n` wins. */
export const search = (more) => ({
  job: running('python try.py', WRITES),
  matrix: { n: [1, 2, 3] },
  metric: SCORE,
  ...more,
});

/** `fails` and `script` choose by a text such as `search/1#2`, which is the second attempt at that item. */
export function stagedWorld({ fails = /$^/, script = () => {}, ...options } = {}) {
  const w = worldWithFiles({
    ...options,
    script({ variables }) {
      const { AMLHERD_STAGE, AMLHERD_ITEM, AMLHERD_ATTEMPT, PARAM_N = 0 } = variables;
      const attempt = `${AMLHERD_STAGE}/${AMLHERD_ITEM}#${AMLHERD_ATTEMPT}`;
      return script(attempt) ?? (fails.test(attempt) ? scripts.exits(1) : { log: `score=${PARAM_N}\n` });
    },
  });
  const jobsOf = (stage) => w.azure.jobs().filter(({ body }) => body.tags?.amlherd_stage === stage);
  const quick = (document) => ({ poll: '2m', retry: 1, ...document });
  return {
    ...w,
    jobsOf,
    commands: (stage) => jobsOf(stage).map(({ body }) => body.command),
    start: (document) => w.start(quick(document)),
    run: (document) => w.run(quick(document)),
    retry: async (id, request) => w.finish((await w.clock.run(w.herd.retry(id, request))).id),
  };
}

export const states = ({ stages }) => Object.fromEntries(stages.map(({ name, state }) => [name, state]));
