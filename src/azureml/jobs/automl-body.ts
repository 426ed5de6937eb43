import { isTree, type Json } from '../../core/base/json.ts';
import { mapValues, own } from '../../core/base/objects.ts';
import type { AutoMlJob, Data } from '../../core/job/job.ts';
import type { AzureFields } from '../../core/job/values.ts';
import type { Links } from './links.ts';
import * as wire from './wire.ts';
import { camelCase, pascalCase, type Wire } from './wire.ts';

// An AutoML job's `taskDetails` is its YAML in camelCase, apart from the names and forms listed here.

const RENAMED: Record<string, string> = {
  task: 'taskType',
  limits: 'limitSettings',
  featurization: 'featurizationSettings',
  training: 'trainingSettings',
  forecasting: 'forecastingSettings',
  training_parameters: 'modelSettings',
  sweep: 'sweepSettings',
  timeout_minutes: 'timeout',
  trial_timeout_minutes: 'trialTimeout',
  ensemble_model_download_timeout_minutes: 'ensembleModelDownloadTimeout',
  stack_meta_learner_kwargs: 'stackMetaLearnerKWargs',
};

const CHOICES = [
  ...['task', 'primary_metric', 'log_verbosity', 'mode', 'blocked_transformers', 'sampling_algorithm', 'use_stl'],
  ...['allowed_training_algorithms', 'blocked_training_algorithms', 'stack_meta_learner_type', 'feature_lags'],
  ...['short_series_handling_config', 'target_aggregate_function', 'learning_rate_scheduler', 'optimizer'],
  ...['model_size', 'validation_metric_type'],
];
const AUTO_OR_CUSTOM = ['n_cross_validations', 'forecast_horizon', 'seasonality', 'target_rolling_window_size'];
/** The keys inside these fields are the user's own, such as column names, so they are not respelled. */
const VERBATIM = ['column_name_and_types', 'stack_meta_learner_kwargs', 'parameters'];
const CAPITALS = /Auc|Iou|Svm|Knn|Gbm|Tcn|Ner$|Cv$|Lr(?=[A-Z])|^Xg_?B/g;

/** Spells a choice as the API does. `light_gbm` is `LightGBM`. Only an algorithm is `SGD`: the optimizer is `Sgd`. */
function spellChoice(key: string, choice: string): string {
  if (choice.toLowerCase() === 'sgd' && key !== 'optimizer') return 'SGD';
  return pascalCase(choice)
    .replace(CAPITALS, (letters) => letters.toUpperCase())
    .replace(/^Woe/, 'WoE');
}

const spellKey = (key: string): string => own(RENAMED, key) ?? camelCase(key).replace(/Lr(?=[A-Z])/, 'LR');

const convertAll = (settings: Wire, links: Links): Wire =>
  Object.fromEntries(Object.entries(settings).map(([key, value]) => [spellKey(key), convert(key, value, links)]));

function convert(key: string, value: unknown, links: Links): unknown {
  if (value === undefined || value === null || VERBATIM.includes(key)) return value;
  if (key.endsWith('_minutes')) return wire.isoDuration(Number(value) * 60);
  if (/^(training|validation|test)_data$/.test(key))
    return wire.wireInput({ type: 'mltable', ...(value as Data) }, links);
  if (key === 'checkpoint_model') return wire.wireInput({ type: 'mlflow_model', ...(value as Data) }, links);
  if (key === 'early_termination') return wire.wireStoppingPolicy(value as { type: string });
  if (key === 'featurization' && !isTree(value)) return { mode: convert('mode', value || 'off', links) };
  if (key === 'mode' && value === false) return 'Off';
  if (AUTO_OR_CUSTOM.includes(key) || key === 'target_lags') {
    if (value === 'auto') return { mode: 'Auto' };
    return {
      mode: 'Custom',
      ...(key === 'target_lags' ? { values: [value].flat() } : { value: wire.toNumber(value) }),
    };
  }
  if (key === 'search_space') return (value as AzureFields[]).map((space) => convertSpace(space));
  if (key === 'time_series_id_column_names') return [value].flat();
  if (key === 'transformer_params' && isTree(value)) {
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [pascalCase(name), each]));
  }
  if (Array.isArray(value)) return value.map((each) => convert(key, each, links));
  if (isTree(value)) return convertAll(value, links);
  return CHOICES.includes(key) && typeof value === 'string' ? spellChoice(key, value) : value;
}

const convertSpace = (space: AzureFields): Wire =>
  Object.fromEntries(Object.entries(imageSearchSpace(space)).map(([key, value]) => [spellKey(key), value]));

/** An image task's search space is written as Python calls, such as `choice('sgd','adam')`. */
export function imageSearchSpace(space: AzureFields): Record<string, string> {
  const python = (value: unknown): string => {
    if (typeof value === 'boolean') return value ? 'True' : 'False';
    return typeof value === 'string' ? `'${value}'` : String(value);
  };
  return mapValues(space, (value: Json) => {
    if (!isTree(value)) return typeof value === 'string' ? value : python(value);
    return `${value.type}(${wire.distributionArguments(value).flat().map(python).join(',')})`;
  });
}

export function automlFields(job: AutoMlJob, links: Links): Wire {
  const { type, name, display_name, description, tags, properties, experiment_name, compute, ...rest } = job;
  const { outputs, environment_variables, resources, queue_settings, identity, services, ...details } = rest;
  return {
    jobType: 'AutoML',
    environmentVariables: environment_variables,
    resources: wire.wireResources(job),
    // The API requires an image task's limits, even if there are none.
    taskDetails: convertAll({ limits: job.task.startsWith('image') ? {} : undefined, ...details }, links),
  };
}
