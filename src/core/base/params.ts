/** An item's parameters. Values stay as they were typed. */
export type Params = Record<string, string>;
