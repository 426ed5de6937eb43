import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { paramContexts } from '../../../src/core/job/fill.ts';
import { renderJob } from '../../../src/core/job/render.ts';
import { bestMistakes } from '../../../src/spec/batch/then-checks.ts';
import { warningsOf } from '../../../src/spec/batch/warnings.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { bodiesOf, JOB, problemOf } from '../../spec/support.ts';

const withBash = it.runIf(existsSync('/bin/bash'));

function bash(script, env) {
  const options = { env: { PATH: process.env.PATH, ...env }, stdio: 'pipe' };
  return execFileSync('/bin/bash', ['--norc', '-c', script], options).toString();
}

/** Runs a body's command as Azure would: inputs put in unquoted, then handed to a shell. */
function run({ command, inputs, environmentVariables }) {
  const script = command.replace(/\$\{\{ ?inputs\.(\w+) ?\}\}/g, (_, name) => inputs[name].value);
  return bash(script, environmentVariables);
}

const placed = (command, placeholder = '${{params.x}}') => command.replaceAll('§', () => placeholder);
const jobOf = (command, placeholder) => ({
  ...JOB,
  command: placed(command, placeholder),
  inputs: { carrier: '${{params.x}}' },
});
const batchOf = (command, x, placeholder) => parseBatch({ job: jobOf(command, placeholder), matrix: { x } });
const outputsOf = (command, x) => bodiesOf(batchOf(command, x)).map(run);
const refusalOf = (command, x) => problemOf(() => batchOf(command, x));
const pipelineOf = (step, x) => parseBatch({ job: { type: 'pipeline', jobs: { step } }, matrix: { x } });

const INJECTION = 'a[$(echo ran)]';

describe('a value in a generated command', () => {
  /** Each prints nothing, and could make a reader lose its place. */
  const NOISE = [
    "# costs $5, so don't",
    ": $'it\\'s'",
    ': $((2<<n))',
    '((n = 1 << 2))',
    ': "$(case a in a) echo "\'";; esac)"',
    ": <<'END'\nit's \"\nEND",
    ': <<-A <<"B"\n\t\'\n\tA\n"`\nB',
    ': ${unset:-"\'"} ${#n} $# a#b',
    ": <<<'(' \\' \\\"",
    ': `echo "\'"`',
    "[[ '(' =~ ^(a|\\()$ ]]",
    'f() { : "}"; }',
  ];
  /** Each is one word that comes to the value between < and >. */
  const WORDS = [
    '"<"§">"',
    '"<§>"',
    "'<§>'",
    "$'\\x3c§\\x3e'",
    '$"<§>"',
    '"<"${unset:-§}">"',
    '"<${unset:-§}>"',
    '"<${unset:-"§"}>"',
    '"<"${unset:-\'§\'}">"',
    '"${mold/_/§}"',
    '"${mold/_/\'§\'}"',
  ];
  /** Each prints its word once. They have lines of their own, as Bash 5.2 loses a `;` after a here-document in `$(…)`. */
  const STATEMENTS = [
    'printf %s. §',
    'v=§\nprintf %s. "$v"',
    'list=(§)\nprintf %s. "${list[@]}"',
    'for v in §; do printf %s. "$v"; done',
    'declare v=§\nprintf %s. "$v"',
  ];
  const DOCUMENTS = [
    'printf %s. "$(cat <<DOC\n<§>\nDOC\n)"',
    'v=§"<"§">"\nprintf %s. "${v#§}"',
    'printf %s. "`printf %s \\"<§>\\"`"',
  ];
  /** Each prints what the script in it prints. */
  const WRAPPERS = [
    'printf %s "$( §\n)"',
    'printf %s "$(case a in a) §\n;; esac)"',
    'printf %s "${unset:-$( §\n)}"',
    'cat <( §\n)',
    '(\n§\n)',
    'if true; then §\nfi',
    'for ((i = 0; i < 1; i++)); do §\ndone',
    'g() { §\n}\ng',
  ];
  const oneOf = (list) => fc.constantFrom(...list);
  const statement = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(oneOf(STATEMENTS), oneOf(WORDS)).map(([each, word]) => placed(each, word)) },
    { weight: 1, arbitrary: oneOf(DOCUMENTS) },
  );
  const noise = fc.array(oneOf(NOISE), { maxLength: 2 });
  const command = fc
    .tuple(noise, statement, fc.array(fc.tuple(noise, oneOf(WRAPPERS)), { maxLength: 2 }))
    .map(([before, inner, wrappers]) =>
      wrappers.reduce(
        (script, [lines, wrapper]) => [...lines, placed(wrapper, script)].join('\n'),
        [...before, inner].join('\n'),
      ),
    );
  const unit = oneOf([...' \t\n\'"\\`$*?&;|#!~(){}[]<>%/-aé7', '$(echo ran)', INJECTION, '${{inputs.x}}', 'DOC']);
  const value = fc.string({ unit, maxLength: 5 });
  const placeholder = oneOf(['${{params.x}}', '${{ inputs.x }}', '${{inputs.carrier}}']);

  withBash('comes out of real bash as it went in', { timeout: 120_000 }, () => {
    const property = fc.property(command, value, placeholder, (script, x, written) => {
      const [body] = bodiesOf(batchOf(`mold='<_>'\n${script}`, [x], written));
      expect(run(body)).toBe(`<${x}>.`);
    });
    fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) });
  });
});

describe('arithmetic', () => {
  const SUMS = [
    'echo $(( § * 1 ))',
    'echo "$((§))"',
    'echo $[ § ]',
    'echo "$[§]"',
    '(( n = § )); echo $n',
    'let n=§; echo $n',
    'let "n = §"; echo $n',
    'declare -i n=§; echo $n',
    'f() { n=§; }; declare -i n; f; echo $n',
    '[[ § -gt 1 ]] && echo 2',
    '[[ a && 3 -ne "§" ]] && echo 2',
    'for ((i = 0; i < §; i++)); do :; done; echo $i',
    'a=(0 1 2); echo ${a[§]}',
    'a=(0 1 2); echo "${a[§]}"',
    'a[§]=x; echo ${!a[@]}',
    's=012; echo ${s:§}',
    's=234; echo "${s:0:§-1}"',
    'echo $(( ${unset:-§} ))',
    'cat <<END\n$((§))\nEND',
    'echo `echo \\`echo $((§))\\``',
  ];

  withBash.each(SUMS)('takes a whole number, in a job and in a step: %j', (command) => {
    expect(outputsOf(command, ['2'])).toEqual(['2\n']);
    const [template] = pipelineOf({ ...JOB, command: placed(command) }, ['2']).jobs;
    const { step } = renderJob(template, { x: '2' }).jobs;
    expect(bash(step.command ?? step.component.command, { PARAM_X: '2' })).toBe('2\n');
  });

  it.each(SUMS)('refuses anything else: %j', async (command) => {
    for (const value of [INJECTION, 'word', '', '0.5', '010']) {
      const { code, message } = await refusalOf(command, ['1', value]);
      expect([code, message]).toEqual(['unsafe_value', expect.stringContaining('only a whole number')]);
    }
  });

  withBash.each([
    ['s=abc; echo ${s:§}', '-1', 'c'],
    ['echo $((10#§))', '010', '10'],
    ['declare -A m=([adam]=3); echo ${m[§]} $((m[§]))', 'adam', '3 3'],
    ['declare -A m; m[§]=3; echo "${m[§]}"', 'a b', '3'],
    ['echo $(( $(printf %s § | wc -c) + 1 ))', 'a b', '4'],
    ['n=§; [ "$n" = auto ] && n=4; echo $((n))', 'auto', '4'],
    ['s=a/b/c; echo ${s/§/d}', 'a/b', 'd/c'],
    ['echo "${unset:-\'§\'}"', 'a  b', "'a  b'"],
    ['echo ok # §', 'a\necho ran', 'ok'],
    ['s="a*c"; cat <<END\n${s#§} ${s/§/b} ${s/c/§}\nEND', 'a*', 'c bc a*a*'],
    ['declare "v=§"; echo "$v"', '[1, 2]', '[1, 2]'],
    ['echo ok # \\§', 'a b', 'ok'],
    ['echo $HOME§', 'a  b', 'a  b'],
  ])('and its neighbours still take what is safe: %j with %j', (command, value, output) => {
    expect(outputsOf(command, [value])).toEqual([`${output}\n`]);
  });

  it.each([
    'n=§; echo $((n + 1))',
    'n="§"; [[ $n -gt 1 ]]',
    'for n in §; do echo ${a[n]}; done',
    'a=([§]=1)',
    '[[ -v § ]]',
    'printf -v § 1',
    'unset §',
    'echo $(( $(echo §) ))',
    'n=§; echo ${!n}',
    'command let n=§',
    'echo $((PARAM_X + 1))',
  ])('is not reached by way of a variable: %j', async (command) => {
    expect(await refusalOf(command, [INJECTION])).toMatchObject({ code: 'unsafe_value' });
  });

  it('refuses values that would only come later', async () => {
    const job = jobOf('echo $((§))');
    const metric = { name: 'loss', goal: 'minimize' };
    const bound = { ...JOB, command: 'echo $((${{inputs.n}}))', inputs: { n: '${{parent.inputs.x}}' } };
    for (const read of [
      () => parseBatch({ job, matrix: { x: [1] }, retry: { rules: [{ set: { params: { x: 'half' } } }] } }),
      () => parseBatch({ job, metric, matrix: { x: { from: 0, to: 9 } }, search: { method: 'random', count: 3 } }),
      () => pipelineOf(bound, ['word']),
    ]) {
      expect(await problemOf(read)).toMatchObject({ code: 'unsafe_value' });
    }
    const then = { ...JOB, command: 'echo $((${{best.params.x}}))' };
    const batch = parseBatch({ job: JOB, metric, matrix: { x: ['word'] }, then });
    expect([...bestMistakes(batch, batch.then, { 'best.params.x': 'word' })]).toMatchObject([{ code: 'unsafe_value' }]);
  });

  withBash('fails an item whose value was stored unchecked, and runs nothing of it', () => {
    const { command } = renderJob(batchOf('echo $((§))', ['1']).jobs[0], { x: INJECTION });
    expect(() => bash(command, { PARAM_X: INJECTION })).toThrow('amlherd: the value of PARAM_X is unsafe');
  });
});

describe('where no variable would expand, or the command cannot be read', () => {
  it.each([
    "cat <<'END'\n§\nEND",
    'cat <<E\\ND\n§\nEND',
    'cat <<§\n',
    'echo "\\§"',
    'echo $§',
    'echo ${§}',
    '§=1 run',
    'echo "§',
    'print(§)',
    'echo § $(if)',
  ])('only a plain word is taken: %j', async (command) => {
    expect(bodiesOf(batchOf(command, ['word']))[0].command).toBe(placed(command, 'word'));
    expect(await refusalOf(command, ['two words'])).toMatchObject({ code: 'unsafe_value' });
  });
});

describe('a command', () => {
  it('that is nested beyond all reason still takes a plain word', () => {
    expect(bodiesOf(batchOf(`echo $((${'1+'.repeat(20_000)}§))`, ['2']))[0].command).toMatch(/1\+2\)\)$/);
  });

  it.each([
    ['run § "§" \'§\'', 'run "${PARAM_X}" "${PARAM_X}" \'\'"${PARAM_X}"\'\''],
    ["bash -c 'run §'", "bash -c 'run '\"${PARAM_X}\"''"],
    ['eval "run §"', 'eval "run ${PARAM_X}"'],
    ['run $[[--x §]] ${{name}}', 'run $[[--x "${PARAM_X}"]] ${{name}}'],
  ])('goes out as release 0.1.0 sent it: %j', (command, sent) => {
    expect(bodiesOf(batchOf(command, ['a b']))[0].command).toBe(sent);
  });

  withBash('is read with the quotes that its inputs bring', () => {
    const job = { ...JOB, command: 'printf [%s] ${{inputs.flags}}', inputs: { flags: '--name "${{params.x}}"' } };
    expect(bodiesOf(parseBatch({ job, matrix: { x: ['a  b'] } })).map(run)).toEqual(['[--name][a  b]']);
  });

  it('is parsed once for all its items', () => {
    const job = { ...JOB, command: 'once ${{params.seed}} "${{inputs.x}}"' };
    const slotFor = (params) => paramContexts(job, { text: job.command, path: ['command'] }, params)[1].slot;
    expect(slotFor({ seed: '1', x: 'a b' })).toBe(slotFor({ seed: '2', x: 'c' }));
  });
});

describe('a value that a second shell parses', () => {
  it.each(["bash -c 'run §'", 'conda run -n e /bin/bash -e -lc "cd a && run §"', 'eval run --x §'])(
    'is warned of in %s, if it needs quotes',
    (command) => {
      for (const placeholder of ['${{params.x}}', '${{inputs.x}}', '${{inputs.carrier}}']) {
        expect(warningsOf(batchOf(command, ['a', 'b c'], placeholder))).toEqual([expect.stringContaining('"b c"')]);
      }
      expect(warningsOf(batchOf(command, ['a', '0.1']))).toEqual([]);
    },
  );

  it.each(['bash -c "§"', `bash -c 'run "$1"' _ §`, 'bash run.sh -c a/§', 'python -c a/§'])(
    'is not in %s',
    (command) => {
      expect(warningsOf(batchOf(command, ['b c']))).toEqual([]);
    },
  );
});
