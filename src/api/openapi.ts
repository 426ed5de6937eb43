import { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import { batchShape } from '../spec/batch/batch-schema.ts';
import { jobSchema } from '../spec/job/job-schema.ts';
import { MAX_BODY_BYTES, type Route } from './route.ts';

export function describeApi(keyedRoutes: Route[], openRoutes: Route[]): object {
  const app = new OpenAPIHono();
  const registry = app.openAPIRegistry;
  registry.registerComponent('securitySchemes', 'key', { type: 'apiKey', in: 'header', name: 'x-functions-key' });
  for (const [name, schema] of Object.entries(batchComponents())) registry.registerComponent('schemas', name, schema);
  for (const { description } of keyedRoutes) registry.registerPath({ ...description, security: [{ key: [] }] });
  for (const { description } of openRoutes) registry.registerPath({ ...description, security: [] });
  const description = `Runs many Azure Machine Learning jobs as one batch. A body may hold ${MAX_BODY_BYTES} bytes.`;
  return app.getOpenAPI31Document({ openapi: '3.1.0', info: { title: 'amlherd', version: '1', description } });
}

/** A pipeline's steps hold jobs. zod's own converter can follow that circle, and the OpenAPI generator cannot. */
function batchComponents(): Record<string, object> {
  const batch = z.object({ job: jobSchema, ...batchShape }).partial();
  const converted = z.toJSONSchema(batch, { io: 'input', unrepresentable: 'any' });
  const text = JSON.stringify(converted).replaceAll('"#/$defs/', '"#/components/schemas/');
  const { $schema: _dialect, $defs, ...root } = JSON.parse(text);
  return { Batch: { ...root, description: 'A batch file, with nothing in it that names a local file.' }, ...$defs };
}
