import { Refusal } from '../values/errors.ts';
import { type Json, readJson } from '../values/json.ts';
import type { Conventions } from './conventions.ts';
import { readDate, readDateTime } from './dates.ts';
import { type Entity, propertyOf } from './entity.ts';
import { numberReader } from './numbers.ts';
import { BadCell } from './row.ts';

type Reader = (cell: string) => Json;

/** Converts one column's cells, from the top down. An empty cell is null. */
export function cellReader(
  entity: Entity,
  name: string | undefined,
  conventions: Conventions,
  delimiter: string,
): Reader {
  const trimmed =
    (read: Reader): Reader =>
    (cell) =>
      cell.trim() === '' ? null : read(cell.trim());
  const column = entity.columns.find((known) => known.name === name);
  switch (column?.type) {
    case 'bigint':
    case 'numeric':
      return trimmed(numberReader(column.type === 'bigint', conventions, delimiter));
    case 'boolean':
      return trimmed(readBoolean);
    case 'date':
      return trimmed((cell) => readDate(cell, conventions));
    case 'timestamptz':
      return trimmed((cell) => readDateTime(cell, conventions));
    case 'uuid':
      return trimmed((cell) => cell);
    case 'jsonb': {
      const types = [propertyOf(entity, column.name).type ?? 'string'].flat();
      return (cell) => (cell.trim() === '' ? null : readJsonCell(cell, types.includes('string')));
    }
    default:
      return (cell) => (cell === '' ? null : cell);
  }
}

function readBoolean(cell: string): boolean {
  if (/^(true|t|yes|y|1)$/i.test(cell)) return true;
  if (/^(false|f|no|n|0)$/i.test(cell)) return false;
  throw new BadCell('is not a boolean; write true or false');
}

function readJsonCell(cell: string, mayBeText: boolean): Json {
  try {
    return readJson(cell, 'it');
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (mayBeText && !/^\s*[[{]/.test(cell)) return cell;
    const reason = error.issues[0]?.message ?? error.message;
    throw new BadCell(`has to be JSON, such as ["a", "b"] or {"a": 1}, but ${reason}`);
  }
}
