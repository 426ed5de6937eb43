// `#on-node/FILE`, which scripts/on-node.mjs makes of each program in this folder.

/** The program's text, without the comment that opens its file. */
declare const text: string;
export default text;
