import { loadApp } from '../../src/hosting/functions-host/app.ts';

// The host must stand in for the Functions worker before anything imports the app.
export const app = await loadApp(() => import('../../functions/index.ts'));
export const { orchestrationsOf } = await import('../../functions/services.ts');
