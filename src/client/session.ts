import type { Summary } from '../core/views/types.ts';
import { Embedded } from '../hosting/embedded/embedded.ts';
import type { Project } from '../settings/project.ts';
import type { Backend } from './backend.ts';
import { readSettings, type SettingFlags, type Settings, type Voice } from './settings.ts';

/** What one command has at hand, and what must be cleared up however it ends. */
export class Session {
  /** Aborts on Ctrl-C, SIGTERM or a closed terminal. */
  readonly interrupted: AbortSignal;
  readonly voice: Voice;
  flags: SettingFlags = {};
  /** What to tell the user if the command is interrupted now. */
  farewell: (() => string[]) | undefined;
  /** Cancels the batch that is being followed, if it is not to outlive the command. */
  giveUp: (() => Promise<Summary>) | undefined;
  readonly #cleanUps: (() => unknown)[] = [];
  #project: Project | undefined;
  #backend: Promise<Backend> | undefined;

  constructor(interrupted: AbortSignal, voice: Voice) {
    this.voice = voice;
    this.interrupted = interrupted;
  }

  get settings(): Settings {
    return readSettings(this.flags, { ...process.env, ...this.#project?.variables }, this.voice);
  }

  /** Reads the settings files, which from then on count in `settings`. */
  async project(): Promise<Project> {
    this.#project ??= await (await import('../settings/project.ts')).readProject(
      this.flags,
      process.env,
      process.cwd(),
    );
    return this.#project;
  }

  backend(): Promise<Backend> {
    this.#backend ??= openBackend(this.settings).then((backend) => {
      this.onClose(() => backend.close());
      return backend;
    });
    return this.#backend;
  }

  onClose(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  async close(): Promise<void> {
    const errors: unknown[] = [];
    for (const cleanUp of this.#cleanUps.splice(0).reverse()) {
      try {
        await cleanUp();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }
}

export async function openBackend(settings: Settings): Promise<Backend> {
  if (!settings.isRemote) return new Embedded(settings);
  const { overHttp, throughStorage } = await import('./remote.ts');
  const url = settings.variables.AMLHERD_URL;
  return url ? overHttp(settings, url) : throughStorage(settings);
}
