import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const env = { ...process.env, DOTNET_CLI_TELEMETRY_OPTOUT: '1', DOTNET_NOLOGO: '1' };
const dotnet = (...args) =>
  execFileSync('dotnet', [...args, 'test/tiers/infra/compiler.csproj'], { env, encoding: 'utf8' });

dotnet('restore', '--disable-build-servers');
const { Properties } = JSON.parse(dotnet('msbuild', '-getProperty:NuGetPackageRoot,BicepPath'));
const compiler = join(Properties.NuGetPackageRoot, Properties.BicepPath);

/** What Azure would say that a workspace's account is. */
export const storageOf = (workspace) =>
  `/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/data/providers/Microsoft.Storage/storageAccounts/${workspace}`;

/** Runs `work` on a copy of infra/. */
function inCopy(work) {
  const folder = mkdtempSync(join(tmpdir(), 'amlherd-infra-'));
  try {
    cpSync('infra', folder, { recursive: true });
    return work((name) => join(folder, name));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A misspelt property is only a warning, so whatever the compiler or its linter says is a failure. */
function bicep(...args) {
  const { status, stderr, error } = spawnSync(compiler, args, { encoding: 'utf8' });
  if (error || status !== 0 || stderr) throw error ?? new Error(stderr);
}

/** Builds and lints the template, after `edit` if there is one. With `--no-restore`, a registry module is an error. */
export function build(edit = () => {}) {
  return inCopy((path) => {
    edit(path);
    bicep('build', '--no-restore', path('main.bicep'));
    return JSON.parse(readFileSync(path('main.json'), 'utf8'));
  });
}

/**
 * The resources that `azd up` would make with these variables, as Bicep works them out offline. What only Azure knows,
 * such as an identity's id, stays an expression in brackets. Secrets would too, so here they are not marked as such.
 */
export function predict(variables) {
  const { parameters } = JSON.parse(readFileSync('infra/main.parameters.json', 'utf8'));
  const fill = (text) =>
    text.replace(/\$\{(\w+)(?:=(.*?))?\}/g, (_, name, fallback = '') => variables[name] ?? fallback);
  const lines = Object.entries(parameters).map(([name, { value }]) => `param ${name} = '${fill(value)}'`);
  const target = ['--subscription-id', variables.AZURE_SUBSCRIPTION_ID, '--location', variables.AZURE_LOCATION];
  return inCopy((path) => {
    for (const file of ['main.bicep', 'app.bicep']) replacing(file, '@secure()\n', '')(path);
    replacing(
      'workspace-access.bicep',
      'workspace.properties.storageAccount',
      `'${storageOf(`\${workspaceName}`)}'`,
    )(path);
    writeFileSync(path('main.bicepparam'), ["using 'main.bicep'", ...lines].join('\n'));
    bicep('snapshot', path('main.bicepparam'), ...target);
    return JSON.parse(readFileSync(path('main.snapshot.json'), 'utf8')).predictedResources;
  });
}

/** What a function of settings.bicep gives for each text. */
export function evaluate(name, texts) {
  return inCopy((path) => {
    const calls = texts.map((text) => `${name}('${text}')`).join(', ');
    writeFileSync(path('calls.bicep'), `#disable-next-line no-unused-params\nparam results array`);
    const lines = ["using 'calls.bicep'", `import { ${name} } from 'settings.bicep'`, `param results = [${calls}]`];
    writeFileSync(path('calls.bicepparam'), lines.join('\n'));
    bicep('build-params', path('calls.bicepparam'));
    return JSON.parse(readFileSync(path('calls.json'), 'utf8')).parameters.results.value;
  });
}

/** An edit of the copy. */
export const replacing = (file, before, after) => (path) =>
  writeFileSync(path(file), readFileSync(path(file), 'utf8').replace(before, after));
