import Module from 'node:module';

/** A value as it crosses between the Functions host and its Node worker. At most one field is set. */
export interface TypedData {
  string?: string;
  json?: string;
  int?: number;
  double?: number;
  bytes?: ArrayBuffer | Uint8Array;
  http?: {
    method?: string;
    url?: string;
    params?: Record<string, string>;
    statusCode?: string;
    headers?: Record<string, string>;
    body?: TypedData | null;
  };
}

export interface Binding {
  type: string;
  queueName?: string;
  schedule?: string;
  dataType?: string;
  runOnStartup?: boolean;
  route?: string;
  methods?: string[];
  authLevel?: string;
}

interface Metadata {
  name: string;
  bindings: Record<string, Binding>;
}

export interface AppFunction {
  name: string;
  trigger: Binding;
  metadata: Metadata;
  handler: unknown;
}

export type Log = (level: string, message: string) => void;

/** What a host gives to every invocation. */
export interface Surroundings {
  /** The `durableClient` binding, as JSON. */
  client: string;
  extraInputs?: Record<string, unknown> | undefined;
  log?: Log | undefined;
}

interface Invocation {
  name: string;
  trigger: TypedData;
  metadata?: Record<string, TypedData> | undefined;
}

export type Invoke = (invocation: Invocation) => Promise<TypedData | null | undefined>;

interface Context {
  extraInputs: Map<string, unknown>;
}

/** The part of `@azure/functions` that the worker calls. */
interface Model {
  getInvocationModel(call: object): {
    getArguments(): Promise<{ context: Context; inputs: unknown[] }>;
    invokeFunction(context: Context, inputs: unknown[], handler: unknown): Promise<unknown>;
    getResponse(context: Context, result: unknown): Promise<{ returnValue?: TypedData | null }>;
  };
}

const isTrigger = (binding: Binding): boolean => binding.type.endsWith('Trigger');

/** The Functions host hands over a trigger's text as bytes if the binding asks for that. */
const asAsked = (data: TypedData, { dataType }: Binding): TypedData =>
  dataType === 'binary' && data.string !== undefined ? { bytes: Buffer.from(data.string) } : data;

/** A Functions app's registered functions, and the way to call one. It holds no state of any run. */
export class App {
  readonly #functions = new Map<string, AppFunction>();
  #model: Model | undefined;
  #invocations = 0;

  /** Stands in for `@azure/functions-core`, which is no package: the Node worker answers `require` for that name. */
  readonly core = {
    setProgrammingModel: (model: Model): void => {
      this.#model = model;
    },
    registerFunction: (metadata: Metadata, handler: unknown): void => this.#register(metadata, handler),
    registerHook: (name: string): never => {
      throw new Error(`The embedded host does not support the ${name} hook`);
    },
    log: (): void => {},
  };

  /** The app's functions, or those with one type of trigger, in order of name. */
  functions(triggerType?: string): AppFunction[] {
    const all = [...this.#functions.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    return all.filter(({ trigger }) => !triggerType || trigger.type === triggerType);
  }

  has(name: string, triggerType: string): boolean {
    return this.#functions.get(name)?.trigger.type === triggerType;
  }

  async invoke(invocation: Invocation, { client, extraInputs = {}, log }: Surroundings): ReturnType<Invoke> {
    const found = this.#functions.get(invocation.name);
    if (!found || !this.#model) throw new Error(`The app has no function '${invocation.name}'`);
    const inputData = Object.entries(found.metadata.bindings).flatMap(([name, binding]) => {
      if (isTrigger(binding)) return { name, data: asAsked(invocation.trigger, binding) };
      return binding.type === 'durableClient' ? { name, data: { string: client } } : [];
    });
    const call = this.#model.getInvocationModel({
      invocationId: String(++this.#invocations),
      metadata: found.metadata,
      request: { inputData, triggerMetadata: invocation.metadata },
      log: (level: string, _category: string, message: string) => log?.(level, message),
    });
    const { context, inputs } = await call.getArguments();
    for (const [name, value] of Object.entries(extraInputs)) context.extraInputs.set(name, value);
    const result = await call.invokeFunction(context, inputs, found.handler);
    return (await call.getResponse(context, result)).returnValue;
  }

  #register(metadata: Metadata, handler: unknown): void {
    const { name } = metadata;
    const bindings = Object.values(metadata.bindings);
    const trigger = bindings.find(isTrigger);
    const other = bindings.find((binding) => binding !== trigger && !['durableClient', 'http'].includes(binding.type));
    if (!trigger || other) throw new Error(`The embedded host does not support the ${other?.type} binding of ${name}`);
    if (!/^(?!host$)[a-z][\w-]{0,127}$/i.test(name)) throw new Error(`Azure refuses the function name '${name}'`);
    if (this.#functions.has(name)) throw new Error(`Two functions are named '${name}'`);
    this.#functions.set(name, { name, trigger, metadata, handler });
  }
}

let loaded: App | undefined;

/**
 * Loads the process's one app: `loadApp(() => import('../functions/index.ts'))`. Nothing may have imported the app
 * before, since `@azure/functions` looks for its host once, and drops every registration if there is none.
 */
export async function loadApp(importApp: () => unknown): Promise<App> {
  loaded ??= standInForWorker();
  await importApp();
  if (loaded.functions().length === 0) throw new Error('The app registered no function. Was it imported too early?');
  return loaded;
}

function standInForWorker(): App {
  const app = new App();
  const original = Module.prototype.require;
  Module.prototype.require = function (this: Module, id: string): unknown {
    return id === '@azure/functions-core' ? app.core : original.call(this, id);
  };
  return app;
}
