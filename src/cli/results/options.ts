import type { Condition } from '../../core/base/condition.ts';
import type { ItemName } from '../../core/batch/ids.ts';
import type { ItemState } from '../../core/state/item.ts';

export const FORMATS = ['table', 'json', 'jsonl', 'csv', 'markdown'] as const;

export interface Options {
  format: (typeof FORMATS)[number];
  order: 'rank' | 'item';
  state?: ItemState;
  where?: Condition[];
  top?: number;
  limit?: number;
  links?: boolean;
  groups?: boolean;
  compare?: string;
  columns?: string[];
  raw?: boolean;
  stage?: string;
  job?: ItemName | true;
  json?: boolean;
}
