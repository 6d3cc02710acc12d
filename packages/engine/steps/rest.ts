import type { RestInput } from '../../definitions/compiled.ts';
import { FORM_TYPE, JSON_TYPE, membersOf, pairsOf, withQuery } from '../../outbound/encoding.ts';
import { resultOf } from '../../outbound/result.ts';
import { fillUrl } from '../../outbound/url-template.ts';
import { Failure } from '../../values/errors.ts';
import { isJsonObject, type Json, writeJson } from '../../values/json.ts';
import { LIMITS } from '../../values/limits.ts';
import { textOf } from '../../values/text.ts';
import type { StepHandler } from '../step.ts';

export const restStep: StepHandler<'rest'> = async ({ spec, input, idempotency_key }, { outbound, signal }) => {
  const { url, query = {}, headers: given = {}, body } = input as unknown as RestInput;
  const headers: Record<string, string> = { 'idempotency-key': idempotency_key };
  if (body !== undefined) headers['content-type'] = 'application/json';
  for (const [name, value] of fieldsOf(given, 'headers')) {
    if (value !== null) headers[name.toLowerCase()] = membersOf(value).map(textOf).join(', ');
  }

  const { method, origins, credential_ref: ref, credential_header: header } = spec;
  const reply = await outbound.send({
    url: withQuery(fillUrl(url, origins), formPairs(query, 'query')),
    method,
    headers,
    body: body === undefined ? undefined : writeBody(body, headers['content-type'] ?? ''),
    credential: ref ? { ref, placement: header ? { header } : undefined } : undefined,
    maxBytes: LIMITS.resultBytes,
    signal,
  });
  // A cookie is a credential, and the response is stored.
  const { 'set-cookie': _cookies, ...replyHeaders } = reply.headers;
  return { result: resultOf(reply), response: { status: reply.status, headers: replyHeaders } };
};

function writeBody(body: Json, type: string): string {
  if (typeof body === 'string' && !JSON_TYPE.test(type)) return body;
  return FORM_TYPE.test(type) ? formPairs(body, 'a form body').join('&') : writeJson(body);
}

function formPairs(fields: Json, what: string): string[] {
  return fieldsOf(fields, what).flatMap(([name, value]) => pairsOf(name, value));
}

function fieldsOf(value: Json, what: string): [string, Json][] {
  if (!isJsonObject(value)) throw new Failure(`${what} must be an object`);
  return Object.entries(value);
}
