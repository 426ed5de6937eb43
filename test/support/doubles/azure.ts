// A model of Azure ML that is independent of the client: see docs/reference/local-workspace.md.

export * as failures from '../../../src/emulator/model/failures.ts';
export { type Faults, NO_FAULTS, parseFaults } from '../../../src/emulator/model/faults.ts';
export { hasEnded, type Job } from '../../../src/emulator/model/job.ts';
export { type ServedWorkspace, serveWorkspace } from '../../../src/emulator/runner/served-workspace.ts';
export { type Script, scripts } from './scripts.ts';
export { type SimulatedWorkspace, simulatedWorkspace } from './simulated-workspace.ts';
