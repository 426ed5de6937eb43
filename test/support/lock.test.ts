import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { isLocked, tryLock } from '../../src/support/lock.ts';
import { scratch } from './scratch.ts';
import { built, runScript } from './script.ts';

const importing = `import { tryLock } from ${built('src/support/lock.js')};`;

/** A process that says it is ready, and tries the lock whenever it is sent a line. */
const contender = (path) =>
  runScript(`${importing}
    process.stdin.on('data', async () => console.log((await tryLock(${JSON.stringify(path)})) ? 'won' : 'lost'));
    console.log('ready');`);

it('has one holder at a time, however long the path and however it is spelled', async () => {
  const folder = scratch({ 'real/file': '' });
  symlinkSync(join(folder, 'real'), join(folder, 'link'), 'junction');
  const [path, alias] = ['real', 'link'].map((name) => join(folder, name, 'x'.repeat(200), 'batch.lock'));
  expect(await isLocked(path)).toBe(false);
  const lock = await tryLock(path);
  expect([await isLocked(alias), await tryLock(alias), await isLocked(`${path}2`)]).toEqual([true, undefined, false]);
  await lock.release();
  expect(await isLocked(path)).toBe(false);
  await (await tryLock(alias)).release();
});

it('passes to exactly one of several processes each time its holder is killed', async () => {
  const path = join(scratch(), 'batch.lock');
  const rivals = Array.from({ length: 4 }, () => contender(path));
  await Promise.all(rivals.map((rival) => rival.printed()));
  for (let line = 2; rivals.length > 0; line++) {
    for (const { child } of rivals) child.stdin.write('\n');
    const answers = await Promise.all(rivals.map((rival) => rival.printed(line)));
    expect(answers.filter((answer) => answer === 'won')).toHaveLength(1);
    expect(await isLocked(path)).toBe(true);
    await rivals.splice(answers.indexOf('won'), 1)[0].kill();
    expect(await isLocked(path)).toBe(false);
  }
});

it.runIf(process.platform === 'linux')('is free while its dead holder is still a zombie', async () => {
  const path = join(scratch(), 'batch.lock');
  const source = `${importing} await tryLock(${JSON.stringify(path)}); process.stdout.write(String(process.pid)); setTimeout(() => {}, 1e5);`;
  // The shell becomes `sleep`, which never reaps the child that it inherits.
  const parent = spawn('sh', ['-c', '"$0" --input-type=module -e "$1" & exec sleep 100', process.execPath, source]);
  onTestFinished(() => parent.kill());
  const pid = Number(await once(parent.stdout, 'data'));
  expect(await isLocked(path)).toBe(true);
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => isLocked(path), { timeout: 30_000 }).toBe(false);
  expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toContain('zombie');
});
