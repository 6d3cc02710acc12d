import { type Json, numberFrom } from '../values/json.ts';
import type { Conventions } from './conventions.ts';
import { BadCell } from './row.ts';

type Mark = NonNullable<Conventions['decimal']>;

/** Sign, whole part (plain, or in thousands with one kind of separator), fraction and exponent. */
const SPELLINGS: Record<Mark, RegExp> = {
  point: /^([-+−]?)(?=\.?\d)(\d*|[1-9]\d{0,2}([,\s'’])\d{3}(?:\3\d{3})*)(?:\.(\d*))?(e[-+]?\d{1,4})?$/i,
  comma: /^([-+−]?)(?=,?\d)(\d*|[1-9]\d{0,2}([.\s'’])\d{3}(?:\3\d{3})*)(?:,(\d+))?(e[-+]?\d{1,4})?$/i,
};

/** The cell in JSON's spelling, if it is a number under this decimal mark. */
function spell(cell: string, mark: Mark): string | undefined {
  const [found, sign, whole = '', , fraction, exponent = ''] = SPELLINGS[mark].exec(cell) ?? [];
  if (found === undefined) return undefined;
  const digits = whole.replace(/\D/g, '').replace(/^0+/, '') || '0';
  return `${sign && sign !== '+' ? '-' : ''}${digits}${fraction ? `.${fraction}` : ''}${exponent}`;
}

/** Reads one column. It remembers the decimal mark that the column has shown, and never guesses at thousands. */
export function numberReader(integer: boolean, { decimal }: Conventions, delimiter: string): (cell: string) => Json {
  let shown: Mark | undefined;
  // Files have semicolons where the comma is the decimal mark, and there 1.234 is often a thousand and more.
  const usual: Mark | undefined = delimiter.startsWith(';') ? undefined : 'point';

  function settle(cell: string): string | undefined {
    const readings = { point: spell(cell, 'point'), comma: spell(cell, 'comma') };
    if (readings.point === readings.comma) return readings.point;
    let mark: Mark = readings.point === undefined ? 'comma' : 'point';
    if (readings.point !== undefined && readings.comma !== undefined) {
      mark = cell.includes(',') ? 'comma' : 'point';
      if (integer || mark !== (shown ?? usual)) {
        throw new BadCell(
          `could be ${readings.point} or ${readings.comma}; set the option "decimal" to point or comma`,
        );
      }
    }
    if (shown && mark !== shown) {
      throw new BadCell(`has a decimal ${mark}, but a number above it has a decimal ${shown}; use one of them`);
    }
    shown = mark;
    return readings[mark];
  }

  return (cell) => {
    const digits = decimal ? spell(cell, decimal) : settle(cell);
    if (digits === undefined) {
      throw new BadCell(`is not a number; write it like ${integer ? 1234 : `1234${decimal === 'comma' ? ',' : '.'}5`}`);
    }
    return numberFrom(integer ? wholeDigits(digits) : digits);
  };
}

function wholeDigits(digits: string): string {
  if (/e/i.test(digits)) {
    throw new BadCell('may have lost digits in a spreadsheet; format the column as text there, and write them all');
  }
  const [whole = '', fraction = ''] = digits.split('.');
  if (/[1-9]/.test(fraction)) throw new BadCell('is not a whole number');
  return whole;
}
