import { app, type HttpHandler, type HttpMethod } from '@azure/functions';
import * as df from 'durable-functions';
import { type Api, keyedApi, openApi } from '../src/api/app.ts';
import { logTo, starterServicesOf } from './services.ts';

// The level is always given, since `authLevel` defaults to `anonymous`.
register(keyedApi, 'function', ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']);
register(openApi, 'anonymous', ['GET', 'HEAD']);

/**
 * A function for each first segment, so that no two routes overlap. Where they do, the host takes the first by name and
 * not the closest: https://github.com/Azure/azure-functions-host/issues/9876
 */
function register(api: Api, authLevel: 'function' | 'anonymous', methods: HttpMethod[]): void {
  for (const root of api.roots) {
    const options = { route: `${root}/{*rest}`, authLevel, methods, extraInputs: [df.input.durableClient()] };
    app.http(`http-${root.replace('.', '-')}`, { ...options, handler: handlerOf(api) });
  }
}

function handlerOf(api: Api): HttpHandler {
  return async (request, context) => {
    const { url, method } = request;
    const body = method === 'GET' || method === 'HEAD' ? null : await request.arrayBuffer();
    const response = await api.answer(new Request(url, { method, headers: [...request.headers], body }), {
      services: () => starterServicesOf(context),
      logError: (message) => logTo(context, { event: 'http.failed', message }),
    });
    const { status, headers } = response;
    return { status, headers: [...headers], body: response.body ? await response.arrayBuffer() : undefined };
  };
}
