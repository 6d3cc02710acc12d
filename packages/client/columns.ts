import { isJsonObject, type JsonObject } from '../values/json.ts';

/** A P8QL row for a person's table: its record's properties become columns, and what is only for models is left out. */
export function columnsOf(row: JsonObject): JsonObject {
  const { record, description, functions, ...columns } = row;
  if (!isJsonObject(record)) return columns;
  const { id, tenant_id, owner_id, created_at, updated_at, name, ...properties } = record;
  const named = Object.entries(properties).map(([key, value]) => [key in columns ? `record.${key}` : key, value]);
  return { ...columns, ...Object.fromEntries(named) };
}
