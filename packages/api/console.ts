import { createHash } from 'node:crypto';
import { ASSET_TYPES, readAssets } from '../console/assets.ts';
import { Refusal } from '../values/errors.ts';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

let assets: Map<string, string> | undefined;

/** A file is named in the query, so its relative URL holds under a stage's prefix with or without a closing slash. */
export function serveConsole(request: Request): Response {
  const name = new URL(request.url).searchParams.get('file') ?? 'index.html';
  assets ??= readAssets();
  const text = assets.get(name);
  if (text === undefined) throw new Refusal('not_found', 'the console has no such file');

  const etag = `"${createHash('sha256').update(text).digest('base64url')}"`;
  const headers = {
    'content-type': `${ASSET_TYPES[name as keyof typeof ASSET_TYPES]}; charset=utf-8`,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-cache',
    etag,
  };
  const unchanged = request.headers.get('if-none-match') === etag;
  return new Response(unchanged ? null : text, { status: unchanged ? 304 : 200, headers });
}
