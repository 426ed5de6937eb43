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
 * such as an identity's id, stays an expression in brackets.
 */
export function predict(variables) {
  const { parameters } = JSON.parse(readFileSync('infra/main.parameters.json', 'utf8'));
  const fill = (text) =>
    text.replace(/\$\{(\w+)(?:=(.*?))?\}/g, (_, name, fallback = '') => variables[name] ?? fallback);
  const lines = Object.entries(parameters).map(([name, { value }]) => `param ${name} = '${fill(value)}'`);
  const target = ['--subscription-id', variables.AZURE_SUBSCRIPTION_ID, '--location', variables.AZURE_LOCATION];
  return inCopy((path) => {
    writeFileSync(path('main.bicepparam'), ["using 'main.bicep'", ...lines].join('\n'));
    bicep('snapshot', path('main.bicepparam'), ...target);
    return JSON.parse(readFileSync(path('main.snapshot.json'), 'utf8')).predictedResources;
  });
}
