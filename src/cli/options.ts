// Arguments and options that several commands share, and the parsers of their values.

import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import type { SettingFlags } from '../client/settings.ts';
import { Problem } from '../core/base/problem.ts';
import { durationToMs, sinceToMs } from '../core/base/time.ts';
import { type ItemName, nameOfItem, THEN_ITEM } from '../core/batch/ids.ts';
import type { Mounts } from '../emulator/runner/mounts.ts';

const MAX_NAMED_ITEMS = 10_000;
const BATCH = 'an id, a unique prefix of one, or @latest';

/** A required batch argument: a command that changes a batch is never left to guess which. */
export const batchArgument = (): Argument => new Argument('<batch>', BATCH);

export const optionalBatchArgument = (): Argument => new Argument('[batch]', BATCH).default('@latest', '@latest');

export function setOption(): Option {
  return new Option('--set <key=value>', 'change a parameter, an input or any key of the batch; repeatable').argParser(
    (text, earlier: Record<string, string> = {}) => {
      const at = text.indexOf('=');
      if (at < 1) throw new InvalidArgumentError('Write KEY=VALUE, as in concurrency=20.');
      return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
    },
  );
}

/**
 * Puts a `--set` before each of several values. `az ml` takes `--set a=1 b=2`. An option with many values would also
 * swallow the FILE of `--set a=1 FILE`.
 */
export function repeatSet(words: string[]): string[] {
  const repeated: string[] = [];
  for (const word of words) {
    if (repeated.at(-2) === '--set' && /^\w[\w.[\]-]*=/.test(word)) repeated.push('--set');
    repeated.push(word);
  }
  return repeated;
}

export function keyOption(): Option {
  return new Option('--key <key>', 'the same key always gives the same batch').argParser((key) => {
    // An unset shell variable would otherwise make every batch the same one.
    if (!key.trim()) throw new InvalidArgumentError('Give a key that is not empty.');
    return key;
  });
}

export function itemsOption(purpose: string): Option {
  const example = 'as in 3,7,10-19 or STAGE/3';
  return new Option('--items <list>', `${purpose}, ${example}`).argParser((text, earlier: ItemName[] = []) => {
    const items = text.split(',').flatMap((part) => {
      const [, stage, from, to = from] = /^\s*(?:([\w-]+)\/)?(\d+)(?:-(\d+))?\s*$/.exec(part) ?? [];
      const length = Number(to) - Number(from) + 1;
      if (!(length > 0)) throw new InvalidArgumentError(`Give item numbers and ranges, ${example}.`);
      return Array.from({ length: Math.min(length, MAX_NAMED_ITEMS + 1) }, (_, at) =>
        nameOfItem({ stage, item: Number(from) + at }),
      );
    });
    const all = [...new Set([...earlier, ...items])];
    if (all.length > MAX_NAMED_ITEMS) throw new InvalidArgumentError(`Name at most ${MAX_NAMED_ITEMS} items at once.`);
    return all;
  });
}

export function timeoutOption(): Option {
  return new Option('--timeout <duration>', 'stop waiting after this long, and exit with 4').argParser((text) => {
    const ms = durationToMs(text);
    if (Number.isNaN(ms)) throw new InvalidArgumentError('Give a duration with its unit, as in 90s, 3.5h or 2d.');
    return ms;
  });
}

export function addFollowOptions(command: Command): Command {
  const detach = new Option('--detach', 'return at once, while the batch goes on').conflicts('timeout');
  return command.addOption(timeoutOption()).addOption(detach);
}

export function addRehearsalOptions(command: Command): Command {
  return command
    .option('--faults <profile>', 'faults for the local workspace to play, as in preempt=20%,errors=10%')
    .option('--slots <count>', 'how many commands the local workspace runs at once');
}

export function datastoreOption(): Option {
  const purpose = 'a folder of this machine that stands in for a datastore; repeatable';
  return new Option('--datastore <name=folder>', purpose).argParser((text, earlier: Mounts = {}) => {
    const [, name, folder] = /^(?:azureml:)?([\w-]+)=(.+)$/s.exec(text) ?? [];
    if (!name || !folder) throw new InvalidArgumentError('Write NAME=FOLDER, as in lake=./sample.');
    return { ...earlier, [name]: existingFolder(folder) };
  });
}

/** Gives its absolute path. */
export function existingFolder(text: string): string {
  // Not every shell expands a tilde after `=`.
  const folder = resolve(text.replace(/^~(?=\/|$)/, () => homedir()));
  if (text && existsSync(folder) && statSync(folder).isDirectory()) return folder;
  throw new InvalidArgumentError(`There is no folder ${JSON.stringify(text)}.`);
}

export function addWorkspaceOptions(command: Command): Command {
  const filled = (text: string): string => {
    // An unset shell variable would otherwise send the batch to some default.
    if (!text.trim()) throw new InvalidArgumentError('It is empty.');
    return text;
  };
  return command
    .option('--subscription <id>', "the workspace's subscription", filled)
    .option('-g, --resource-group <name>', "the workspace's resource group", filled)
    .option('-w, --workspace <name>', 'the Azure ML workspace', filled)
    .option('--workspace-name <name>', 'the same, as `az ml` takes it', filled)
    .on('option:workspace-name', (name: string) => command.setOptionValue('workspace', name));
}

/** A number, `STAGE/N`, a stage of one item, or `then`. */
export function itemName(text: string): ItemName {
  if (text === 'then') return THEN_ITEM;
  return /^[a-z][\w-]*(\/\d+)?$/i.test(text) ? text : wholeNumber(0)(text);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? '' : ` to ${most}`;
    throw new InvalidArgumentError(`Give a whole number from ${least}${range}.`);
  };
}

/**
 * Refuses `--faults`, `--slots` and `--datastore` without `--local`: someone who means to rehearse must not end up paying for real
 * jobs.
 */
export function checkRehearsal({ local, faults, slots, datastore }: SettingFlags): void {
  if (datastore && !local) {
    const message = '--datastore is for jobs that run on this machine.';
    throw new Problem('invalid', { code: 'not_local', message, remedy: 'Add --local, or leave it out.' });
  }
  if (local || (faults === undefined && slots === undefined)) return;
  throw new Problem('invalid', {
    code: 'not_local',
    message: `${faults === undefined ? '--slots' : '--faults'} is for the local workspace.`,
    remedy: 'Add --local, or give it to `amlherd workspace`.',
  });
}

export interface FollowOptions {
  json?: boolean;
  /** How long to follow the batch, in milliseconds from the start of the command. */
  timeout?: number;
  detach?: boolean;
  stream?: boolean;
  web?: boolean;
}

export function checkSince(text: string): string {
  if (!Number.isNaN(sinceToMs(text, 0))) return text;
  throw new InvalidArgumentError('Give a duration such as 7d, a day such as 2026-03-29, or a time with its zone.');
}
