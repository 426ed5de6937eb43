import fc from 'fast-check';
import { expect, it } from 'vitest';
import { barLine } from '../../src/cli/show/batch.ts';
import { fit, lengthOf, paint, table, uncolored } from '../../src/cli/show/text.ts';
import { clean, cleanLines } from '../../src/support/printable.ts';

it('lets no control character through, whatever a job printed', () => {
  const nasty = fc.string({ unit: fc.constantFrom(...'\x1b[]0;m2J\x07\x9b\r\n\t\0\u202ea') });
  fc.assert(
    fc.property(nasty, (text) => !/[\p{Cc}\u202e]/u.test(clean(text))),
    { seed: 1 },
  );
  expect(cleanLines('\x1b[31m10%\r20%\r\n\tdone\x1b[0m\n')).toBe('10%\n20%\n\tdone\n');
});

it('cuts and aligns by the cells that text takes, and never leaves a colour on', () => {
  expect(fit(paint('red', 'abcdef'), 4)).toBe(paint('red', 'abc…'));
  expect(lengthOf(fit('学習率学習率', 6))).toBeLessThanOrEqual(6);
  const rows = [
    ['学習', 'x'],
    [paint('red', 'a'), 'y'],
  ];
  expect(table(rows).map(uncolored)).toEqual(['学習  x', 'a     y']);
});

it.each(['🇳🇴', '👩‍👩‍👧', '❤️', '👍🏽', '学'])('gives %s two cells, and never cuts it in half', (sign) => {
  expect(lengthOf(`a${sign}e\u0301`)).toBe(4);
  expect(fit(paint('red', sign.repeat(3)), 4)).toBe(`${paint('red', sign)}…`);
});

it('measures the signs that it draws with as the library does', () => {
  const signs = '±·×…→─│█▒▚▞';
  expect(lengthOf(signs)).toBe(lengthOf(`${signs}学`) - 2);
});

it('shows one failure among thousands in a bar of constant width', () => {
  const counts = { total: 5000, waiting: 2498, active: 1, succeeded: 2500, failed: 1, canceled: 0, stopped: 0 };
  expect(uncolored(barLine(counts, 80))).toMatch(/^(?=.{40} )█+▚▒·+ 2,501 of 5,000$/);
});
