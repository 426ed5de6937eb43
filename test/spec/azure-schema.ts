import { readFileSync } from 'node:fs';
import Ajv from 'ajv-draft-04';
import { outside } from '../support/outside-files.ts';

/**
 * As published, the schemas reject every job, because each branch of an `allOf` forbids the others' keys. They also
 * call every number an integer, a bandit's `slackFactor` included.
 */
const read = (path) =>
  JSON.parse(readFileSync(outside(`azure-ml-spec/${path}`), 'utf8'), (key, value) => {
    if (key === 'additionalProperties' && value === false) return undefined;
    const isFraction = /^(slackFactor|slackAmount|learningRate|exitScore|(validation|test)DataSize)$/.test(key);
    return isFraction ? JSON.parse(JSON.stringify(value).replace('"integer"', '"number"')) : value;
  });

let ajv = null;

/** What Microsoft's JSON Schema of that name finds wrong with the `properties` of a PUT. */
export function schemaErrors(definition, properties) {
  ajv ??= new Ajv({ strict: false, unicodeRegExp: false, validateFormats: false, inlineRefs: false })
    .addSchema(read('common/definitions.json'))
    .addSchema(read('2025-09-01/Microsoft.MachineLearningServices.json'), 'ml');
  const validate = ajv.getSchema(`ml#/definitions/${definition}`);
  return validate(properties) ? [] : validate.errors;
}
