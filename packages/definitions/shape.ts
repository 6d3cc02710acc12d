// Zod's findings, in words for a document's author.
import type { z } from 'zod';
import { didYouMean } from '../values/nearest.ts';
import type { Path } from './yaml.ts';

export type Report = (path: Path, message: string) => void;

/** The value as the schema reads it, or undefined once each of its faults is reported. */
export function checkShape<Value>(schema: z.ZodType<Value>, value: unknown, report: Report): Value | undefined {
  const { data, error } = schema.safeParse(value, { error: word });
  for (const issue of error?.issues ?? []) reportIssue(issue, [], report);
  return data;
}

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

function word(issue: z.core.$ZodRawIssue): string | undefined {
  // Only here is the schema at hand, so the message carries its keys to `reportIssue`.
  if (issue.code === 'unrecognized_keys') return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_type') {
    const wanted = `must be ${TYPES[issue.expected] ?? issue.expected}`;
    if (issue.input === null) return `is empty, and ${wanted}`;
    if (typeof issue.input === 'string' && ['number', 'boolean'].includes(issue.expected)) return `${wanted}, not text`;
    return issue.expected === 'string' && typeof issue.input !== 'object' ? `${wanted}; put it in quotes` : wanted;
  }
  if (issue.code === 'invalid_value') return oneOf(issue.values.map(String), issue.input);
  if (issue.code === 'too_small' && issue.origin === 'number') {
    return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
  }
  return issue.code === 'too_big' && issue.origin === 'number' ? `must be at most ${issue.maximum}` : undefined;
}

function reportIssue(issue: z.core.$ZodIssue, above: Path, report: Report): void {
  const path = [...above, ...issue.path];
  const inner = innerIssues(issue);
  if (inner) for (const found of inner) reportIssue(found, path, report);
  else if (issue.code !== 'unrecognized_keys') report(path, issue.message);
  else for (const key of issue.keys) report([...path, key], unknownKey(key, issue.message.split(' ')));
}

/** Of a union, the faults of the one choice that has the value's type. */
function innerIssues(issue: z.core.$ZodIssue): z.core.$ZodIssue[] | undefined {
  if (issue.code === 'invalid_key') return issue.issues;
  if (issue.code !== 'invalid_union') return undefined;
  return issue.errors.find((faults) => faults.every(({ code, path }) => code !== 'invalid_type' || path.length > 0));
}

export function unknownKey(key: string, known: Iterable<string>): string {
  return `is an unknown key${didYouMean(key, known)}`;
}

export function oneOf(values: string[], given: unknown): string {
  if (values.length === 1) return `must be ${values[0]}`;
  return `must be one of ${values.join(', ')}${typeof given === 'string' ? didYouMean(given, values) : ''}`;
}
