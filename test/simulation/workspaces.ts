// A run's workspaces, seen as one. Most runs have only the first.
import { simulatedWorkspace } from '../support/doubles/azure.ts';

/** `script` is also told which workspace the job is in. `others` is as for `simulatedWorkspace`. */
export function workspacesOf({ clock, random, script, others = {} }) {
  const hooks = {};
  const optionsOf = (at) => ({
    script: (job) => script(job, all[at]),
    onCreate: (job) => hooks.onCreate(job),
    onCancel: (job) => hooks.onCancel(job),
    onDelete: (job) => hooks.onDelete(job),
  });
  const each = Object.entries(others).map(([site, own], at) => [site, { ...own, ...optionsOf(at + 1) }]);
  const home = simulatedWorkspace({ clock, random, ...optionsOf(0), others: Object.fromEntries(each) });
  const sites = [undefined, ...Object.keys(others)];
  const all = [home, ...Object.values(home.others)].map((view, at) => ({ ...view, site: sites[at] }));
  // Home comes last, so that a search by name finds our job before a stranger's there.
  const fromEach = (read) => all.toReversed().flatMap((view) => read(view) ?? []);
  const count = (name) => all.reduce((sum, view) => sum + view.requests()[name], 0);

  return {
    ...home,
    /** Home first. Each has its `site`, as `targets` names it. */
    all,
    hooks,
    workspaceOf: (job) => all.find((view) => view.jobs()[job.serial] === job),
    jobs: () => (all.length === 1 ? home.jobs() : fromEach((view) => view.jobs())),
    blob: (name) => fromEach((view) => view.blob(name))[0],
    requests: () => ({ total: count('total'), faulted: count('faulted'), throttled: count('throttled') }),
    setFaults(changes) {
      for (const view of all) view.setFaults(changes);
    },
    inject(injection) {
      for (const view of all) view.inject(injection);
    },
  };
}
