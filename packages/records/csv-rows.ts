import { type CsvError, parse } from 'csv-parse';
import { countLineBreaks, type Issue } from '../values/errors.ts';
import type { JsonObject } from '../values/json.ts';
import { LIMITS } from '../values/limits.ts';
import { cellReader } from './cells.ts';
import type { Conventions } from './conventions.ts';
import { findHeader, HEAD_CHARACTERS, type Header, isBlank, nameColumns } from './csv-header.ts';
import type { Entity } from './entity.ts';
import { BadCell, quote, type Row, refuseLine, refuseSize } from './row.ts';
import { prepend, readHead, type Text } from './text.ts';

interface Cells {
  line: number;
  cells: string[];
}

export async function* csvRows(
  text: Text,
  entity: Entity,
  conventions: Conventions,
  notes: Set<string>,
): AsyncGenerator<Row> {
  const head = await readHead(text, ({ length }) => length >= HEAD_CHARACTERS);
  const header = findHeader(head, entity);
  const toRow = rowReader(header, entity, conventions);
  if (header.titles.length > 0) {
    notes.add(`Left out the text above the header, on line ${header.titles.join(', ')}.`);
  }
  const belowHeader = head.slice(header.offset).replace(/^[^\r\n]*/, '');
  let last: Row | undefined;
  for await (const row of splitRows(prepend(belowHeader, text), header)) {
    last = toRow(row);
    yield last;
  }
  if (last && isTotals(last.record)) {
    refuseLine(last.line, 'this looks like a row of totals; remove it or, if it is a record, move it up');
  }
}

/** A spreadsheet's footer: one label, and numbers. */
function isTotals(record: JsonObject): boolean {
  const values = Object.values(record).filter((value) => value !== null);
  const labels = values.filter((value) => typeof value === 'string');
  return values.length > 1 && labels.length === 1 && /^\s*(grand )?(totals?|sum):?\s*$/i.test(labels.join());
}

async function* splitRows(text: Text, { line: firstLine, delimiter }: Header): AsyncGenerator<Cells> {
  const rows: Cells[] = [];
  // The parser's own count takes a CRLF between quotes for two lines.
  let linesInRows = 0;
  const line = (): number => firstLine + linesInRows + parser.info.empty_lines;
  const parser = parse({
    delimiter: [delimiter, delimiter.charAt(0)],
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    skip_empty_lines: true,
    on_record(cells: string[]) {
      if (!cells.every(isBlank)) rows.push({ line: line(), cells });
      for (const cell of cells) linesInRows += countLineBreaks(cell);
      linesInRows++;
      // The parser builds an Error, which takes 40 µs, for each row that is not as long as its first one.
      Object.assign(parser.info, { records: 0 });
      return null;
    },
  });
  // Errors arrive through the callbacks of `write` and `end`.
  parser.on('error', () => {});

  async function* feed(piece?: string): AsyncGenerator<Cells> {
    const error = await new Promise((done) => (piece === undefined ? parser.end(done) : parser.write(piece, done)));
    yield* rows.splice(0);
    if (!error) return;
    const fault = (error as CsvError).code === 'CSV_QUOTE_NOT_CLOSED' ? 'is never closed' : 'stands inside a cell';
    refuseLine(line(), `a quote ${fault}; put the whole cell in quotes, and write each quote in it twice`);
  }

  let unfinished = 0;
  for await (const piece of text) {
    const before = line();
    yield* feed(piece);
    unfinished = line() === before ? unfinished + piece.length : 0;
    if (unfinished > LIMITS.recordBytes) refuseSize(line(), '; is a closing quote missing?');
  }
  yield* feed();
}

function rowReader(header: Header, entity: Entity, conventions: Conventions): (row: Cells) => Row {
  const names = nameColumns(header, entity);
  const named = names.findLastIndex(Boolean) + 1;
  const readers = names.map((name) => cellReader(entity, name, conventions, header.delimiter));

  function shapeFault(cells: string[]): string | undefined {
    if (cells.length < named || cells.length > names.length) {
      const fix = cells.length < named ? 'give every column a cell, even an empty one' : 'quote a cell that holds';
      const what = cells.length < named ? '' : ` ${quote(header.delimiter.charAt(0))}`;
      return `the header has ${names.length} cells and this row has ${cells.length}; ${fix}${what}`;
    }
    const stray = cells.findIndex((cell, at) => names[at] === undefined && !isBlank(cell));
    if (stray >= 0)
      return `${quote(cells[stray] as string)} is in column ${stray + 1}, which has no name in the header`;
    if (named > 1 && cells.every((cell, at) => cell.trim() === header.cells[at])) return 'the header is repeated here';
  }

  return ({ line, cells }) => {
    const message = shapeFault(cells);
    if (message) return { line, record: {}, issues: [{ message }] };
    const record: JsonObject = {};
    const issues: Issue[] = [];
    for (const [at, cell] of cells.entries()) {
      const [field, read] = [names[at], readers[at]];
      try {
        if (field && read) record[field] = read(cell);
      } catch (error) {
        if (!(error instanceof BadCell)) throw error;
        issues.push({ field, message: `${quote(cell)} ${error.message}` });
      }
    }
    return { line, record, issues };
  };
}
