// The path that stands for `${{inputs.x}}` on a node ends in the file's name, and Azure puts it into the command unquoted.
// It also sets AZURE_ML_INPUT_x to that path, as the samples in https://github.com/Azure/azureml-examples rely on.

import { expansion } from './shell.ts';
import { contextsIn } from './shell-parser.ts';

const PORT = /\$\{\{\s*(input|output)s\.(\w+)\s*\}\}/g;

/** Has the command take the named inputs' or outputs' paths from their variables, wherever a variable expands. */
export function throughVariables(command: string, side: 'input' | 'output', names: string[]): string {
  if (names.length === 0) return command;
  const contexts = [...contextsIn(command, PORT)];
  return command.replace(PORT, (placeholder, itsSide: string, name: string) => {
    const context = contexts.shift();
    if (itsSide !== side || !names.includes(name) || !context || context.takes === 'word') return placeholder;
    return expansion(`AZURE_ML_${side.toUpperCase()}_${name}`, context);
  });
}
