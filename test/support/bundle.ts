import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'yaml';

/** The folder that azd deploys. */
export const BUNDLE = parse(readFileSync('azure.yaml', 'utf8')).services.app.dist;

/** Puts the bundle where, as in Azure, there is no node_modules to fall back on. `entry` is what the worker would load. */
export function copyBundle() {
  const folder = mkdtempSync(join(tmpdir(), 'amlherd-bundle-'));
  cpSync(BUNDLE, folder, { recursive: true });
  const { main } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return { entry: pathToFileURL(join(folder, main)).href, remove: () => rmSync(folder, { recursive: true }) };
}
