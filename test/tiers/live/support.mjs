/** The items of the suite's first batch. */
export const Item = { reports: 0, exits: 1, overruns: 2, pipeline: 3, brokenConda: 4, missingData: 5, refusedImage: 6 };

/** Thrown by a test that this workspace gives no chance to run. */
export class Untried extends Error {}

export const attemptOf = ({ batch }, number) => batch.items.find(({ item }) => item === number).attempts.at(-1);
export const told = ({ status, cause, message }) => `It ended as ${status}, ${cause}: ${message}`;
