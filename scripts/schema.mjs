// Writes batch.schema.json from the built zod schema.
import { writeFileSync } from 'node:fs';
import { batchJsonSchema } from '../dist/src/spec/batch/json-schema.js';

writeFileSync(new URL('../batch.schema.json', import.meta.url), JSON.stringify(batchJsonSchema()));
