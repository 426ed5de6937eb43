// Kedro's files are read by OmegaConf, in which `${oc.env:NAME}` is a variable and `${oc.env:NAME,other}` has a default.
import type { Variables } from '../azureml/connector.ts';
import { own } from '../core/base/objects.ts';
import type { Entry } from './setting.ts';

/** Matches the innermost variable first, since a default may name another variable. */
const VARIABLE = /\$\{\s*oc\.env:\s*["']?(\w+)["']?\s*(?:,\s*([^{}]*?)\s*)?\}/g;
const MAX_NESTING = 5;

/** The text with its variables filled in from the environment of the command line, the only reader of settings files. */
export function withVariables(written: string, environment: Variables): Pick<Entry, 'text' | 'unset'> {
  let text = written;
  let unset: string | undefined;
  for (let pass = 0; pass < MAX_NESTING; pass++) {
    text = text.replace(VARIABLE, (whole, name: string, fallback: string | undefined) => {
      const value = own(environment, name) ?? fallback?.replace(/^(?:null|(["'])(.*)\1)$/, '$2');
      if (value === undefined) unset = name;
      return value ?? whole;
    });
  }
  return { text: text.trim(), ...(unset && { unset }) };
}
