import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { copyBundle } from '../../support/bundle.ts';

/**
 * Builds the .NET program that hosts Microsoft's extensions, and sets out the bundle for it to run. Without the SDK the
 * tier fails: it never skips.
 */
export default function build({ provide }) {
  Object.assign(process.env, { DOTNET_CLI_TELEMETRY_OPTOUT: '1', DOTNET_NOLOGO: '1' });
  const cwd = fileURLToPath(new URL('host', import.meta.url));
  const args = ['build', '--configuration=Release', '--output=bin', '--verbosity=quiet', '--disable-build-servers'];
  try {
    execFileSync('dotnet', args, { cwd, stdio: 'inherit' });
  } catch (error) {
    throw error.code === 'ENOENT' ? new Error('This tier needs the .NET 10 SDK, with `dotnet` on the PATH') : error;
  }
  const { entry, remove } = copyBundle();
  provide('bundle', entry);
  return remove;
}
