import type { z } from 'zod';
import { ExactNumber, isJsonObject } from '../values/json.ts';

/** Gives JSON that the server has checked the types that its zod schema promises: bigints, dates and absent fields. */
export function revive(schema: z.core.$ZodType | null | undefined, value: unknown): unknown {
  if (!schema || value === null || value === undefined) return value;
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const isNumber = typeof value === 'number' || value instanceof ExactNumber;
  switch (def.type) {
    case 'bigint':
      return isNumber ? BigInt(String(value)) : value;
    case 'number':
      return isNumber ? Number(String(value)) : value;
    case 'date':
      return typeof value === 'string' ? new Date(value) : value;
    case 'string':
      // Postgres writes +00:00, which z.iso.datetime() refuses.
      return (schema as z.ZodString).format === 'datetime' && typeof value === 'string' ? inUtc(value) : value;
    case 'array':
      return Array.isArray(value) ? value.map((item) => revive(def.element, item)) : value;
    case 'tuple':
      return Array.isArray(value) ? value.map((item, at) => revive(def.items[at] ?? def.rest, item)) : value;
    case 'object':
      return reviveMembers(value, (key) => (Object.hasOwn(def.shape, key) ? def.shape[key] : def.catchall));
    case 'record':
      return reviveMembers(value, () => def.valueType);
    case 'union': {
      const fitting = (candidate: unknown): unknown => def.options.find((option) => accepts(option, candidate));
      if (fitting(value)) return value;
      return def.options.map((option) => revive(option, value)).find(fitting) ?? value;
    }
    case 'intersection':
      return revive(def.right, revive(def.left, value));
    case 'lazy':
      return revive(def.getter(), value);
    case 'pipe':
      return revive(def.out, value);
    default:
      return 'innerType' in def ? revive(def.innerType, value) : value;
  }
}

/** A column has null for a field that was left out. */
function reviveMembers(value: unknown, schemaOf: (key: string) => z.core.$ZodType | undefined): unknown {
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, member]) => {
      const schema = schemaOf(key);
      return member === null && schema && !accepts(schema, null) ? [] : [[key, revive(schema, member)]];
    }),
  );
}

function accepts(schema: z.core.$ZodType, value: unknown): boolean {
  return (schema as z.ZodType).safeParse(value).success;
}

/** `Date` has no microseconds, so the fraction is carried over as it is. */
function inUtc(time: string): string {
  const fraction = /\.\d+/.exec(time)?.[0] ?? '';
  return new Date(time).toJSON()?.replace(/\.\d+/, fraction) ?? time;
}
