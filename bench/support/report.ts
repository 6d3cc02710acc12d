export type Row = Record<string, string | number>;

/** Three significant digits, or a dash for what was not measured. */
export const figure = (value: number): string =>
  Number.isFinite(value) ? value.toLocaleString('en', { maximumSignificantDigits: 3 }) : '–';

export const verdict = (holds: boolean): string => (holds ? 'yes' : '**no**');

/** Markdown, with the first row's keys as headings. */
export function printTable(rows: Row[]): void {
  if (!rows[0]) return;
  const headings = Object.keys(rows[0]);
  const text = (cell: string | number = '–'): string => (typeof cell === 'number' ? figure(cell) : cell);
  const lines = [headings, headings.map(() => '-'), ...rows.map((row) => headings.map((key) => text(row[key])))];
  console.log(`${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n`);
}
