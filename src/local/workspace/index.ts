// A model of Azure ML that is independent of the client: see docs/local-workspace.md.

export * as failures from './failures.ts';
export { type Faults, NO_FAULTS, parseFaults } from './faults.ts';
export { hasEnded, type Job } from './job.ts';
export { type ServedWorkspace, serveWorkspace } from './real/served-workspace.ts';
export { type Script, scripts } from './simulated/scripts.ts';
export { type SimulatedWorkspace, simulatedWorkspace } from './simulated/simulated-workspace.ts';
