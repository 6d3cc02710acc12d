import type { z } from 'zod';
import { type Issue, Refusal } from '../values/errors.ts';
import { type Json, readJson } from '../values/json.ts';
import { LIMITS, megabytes } from '../values/limits.ts';
import { decodeText } from './text.ts';

const REPORTED_ISSUES = 10;

export function bearerKey(request: Request): string {
  const key = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
  if (!key) throw new Refusal('unauthenticated', 'send an API key in the header "Authorization: Bearer KEY"');
  return key;
}

/** The body as UTF-8 text without its BOM, within the size limit. */
export async function readText(request: Request): Promise<string> {
  return decodeText(await readBytes(request), 'the body');
}

/** The body as JSON, whatever the content type says: curl calls everything a form unless it is told otherwise. */
export async function readJsonBody(request: Request): Promise<Json> {
  const text = await readText(request);
  return text.trim() === '' ? {} : readJson(text, 'the body');
}

export function readBytes(request: Request): Promise<Uint8Array> {
  return readWithinLimit(request).catch((error) => {
    throw error instanceof Refusal ? error : new Refusal('invalid', 'the body was cut off');
  });
}

async function readWithinLimit(request: Request): Promise<Uint8Array> {
  const declared = request.headers.get('content-length');
  if (declared !== null) {
    checkSize(Number(declared));
    return new Uint8Array(await request.arrayBuffer());
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling would drop the connection before the refusal is sent.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function checkSize(bytes: number): void {
  if (bytes <= LIMITS.requestBytes) return;
  throw new Refusal('too_large', `the body is larger than the limit of ${megabytes(LIMITS.requestBytes)}`);
}

/** The value as the schema reads it, or a refusal that names each field at fault. */
export function check<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  // Zod is several times slower when it is given messages, so only a failure is parsed with them.
  const issues = schema.safeParse(value, { error: wordIssue }).error?.issues ?? [];
  throw Refusal.of(issues.flatMap(issuesFrom).slice(0, REPORTED_ISSUES));
}

function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  if (issue.code !== 'unrecognized_keys') return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  return known.length > 0 ? `is not known here; use ${known.join(', ')}` : 'is not known here';
}

function issuesFrom(issue: z.core.$ZodIssue): Issue[] {
  const paths = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path];
  return paths.map((path) => ({ field: path.join('.') || undefined, message: issue.message }));
}
