// The list of variables is held to the source, and the manual's page is made from the list.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { SETTING_NAMES } from '../../src/settings/setting.ts';
import { JOB_VARIABLES, VARIABLES } from '../../src/settings/variables.ts';

const LISTED = [...Object.values(VARIABLES).flat(), ...JOB_VARIABLES].flatMap(({ names }) => names);

const SOURCE = ['src', 'functions', 'python/amlherd']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => `${root}/${name}`.replaceAll('\\', '/')))
  .filter((file) => /\.(tsx?|[cm]?js|py)$/.test(file) && file !== 'src/settings/variables.ts')
  .map((file) => readFileSync(file, 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, ''));

/** Finds our own names wherever they stand, and any other that is taken from the environment by name. */
function variablesIn(code) {
  const environment = String.raw`(?:process\.env|variables|environment)`;
  const name = String.raw`(?:[A-Z][A-Z\d_]+|npm_\w+)\b`;
  const unpacked = code.match(new RegExp(String.raw`\{[^{}]*\}(?= = ${environment};)`, 'g')) ?? [];
  return [
    code.match(/\bAMLHERD_[A-Z]\w*/g),
    code.match(new RegExp(String.raw`(?<=\b${environment}(?:\??\.|\['))${name}`, 'g')),
    ...unpacked.map((names) => names.match(new RegExp(String.raw`\b${name}`, 'g'))),
  ].flatMap((names) => names ?? []);
}

it('finds a variable in each way that the source reads one', () => {
  const code = "process.env.AA; variables['BB']; const { CC: c, DD } = environment; 'AMLHERD_E'; environment.image";
  expect(variablesIn(code).sort()).toEqual(['AA', 'AMLHERD_E', 'BB', 'CC', 'DD']);
});

it('lists every variable that the source reads or gives to a job', () => {
  // These two end here-documents.
  const known = [...LISTED.map((name) => name.replace(/<.*/, '')), 'AMLHERD_COMMAND', 'AMLHERD_MOUNTS'];
  const used = new Set(SOURCE.flatMap(variablesIn));
  expect([...used].filter((name) => !known.includes(name))).toEqual([]);
});

it('lists no variable of ours that nothing uses', () => {
  const used = SOURCE.flatMap(variablesIn);
  const readByName = [...Object.values(VARIABLES).flat(), ...JOB_VARIABLES].filter(({ setting }) => !setting);
  const ours = readByName.flatMap(({ names }) => names).filter((name) => name.startsWith('AMLHERD_'));
  expect(ours.filter((name) => !used.includes(name.replace(/<.*/, '')))).toEqual([]);
});

it('the manual names every setting', () => {
  const manual = ['settings', 'variables'].map((page) => readFileSync(`docs/reference/${page}.md`, 'utf8')).join('');
  expect(SETTING_NAMES.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
