import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

/** The address of a built module, quoted for an `import` in a script. */
export const built = (path) => JSON.stringify(new URL(`../../dist/${path}`, import.meta.url));

/** Runs an ES module in a process of its own, which ends with the test. `lines` gathers what it prints. */
export function runScript(source) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', source], { stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(child, 'close').then(([status]) => status);
  const lines = [];
  const output = createInterface(child.stdout).on('line', (line) => lines.push(line));
  const kill = () => {
    child.kill('SIGKILL');
    return ended;
  };
  onTestFinished(kill);
  const printed = async (count = 1) => {
    while (lines.length < count) await once(output, 'line');
    return lines[count - 1];
  };
  return { child, lines, printed, ended, kill };
}
