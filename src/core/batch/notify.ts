export const OCCASIONS = ['succeeded', 'failed', 'canceled', 'stalled'] as const;

/** What can become of a batch that people may want to hear of. */
export type Occasion = (typeof OCCASIONS)[number];

export const DEFAULT_OCCASIONS: Occasion[] = ['failed', 'stalled'];

/** `to` names a channel. Its address is the operator's secret, and no batch holds one. */
export interface Notify {
  to: string;
  when: Occasion[];
}

/** A channel's name as variables spell it, where there is neither case nor `-`. */
export const channelKey = (name: string): string => name.toLowerCase().replaceAll('-', '_');
