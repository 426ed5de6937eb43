import { cleanLines } from '../../cli/show/text.ts';

export const clean = (text: string): string => cleanLines(text).replace(/\n/g, '\\n').replace(/\t/g, '\\t');
