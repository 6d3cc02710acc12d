import type { CompiledToolServer } from '../../definitions/compiled.ts';
import { JSON_TYPE, membersOf, parseUrl, withQuery } from '../../outbound/encoding.ts';
import type { OutboundRequest } from '../../outbound/outbound.ts';
import { Failure } from '../../values/errors.ts';
import { type Json, type JsonObject, writeJson } from '../../values/json.ts';
import { textOf } from '../../values/text.ts';
import { type HttpBody, type HttpCall, type HttpParameter, MULTIPART_TYPE, PATH_PARAMETER } from './http-call.ts';
import { pathText, simpleText, styledPairs } from './styles.ts';

const FORM_FIELD = { style: 'form', explode: true, file: undefined };

type Given = HttpParameter & { value: Json };

/** The request for arguments that fit the tool's schema. */
export async function buildRequest(
  call: HttpCall,
  server: CompiledToolServer,
  args: JsonObject,
): Promise<Omit<OutboundRequest, 'maxBytes' | 'signal'>> {
  const values = new Map(Object.entries(args));
  const given = call.parameters
    .map((parameter) => ({ ...parameter, value: values.get(parameter.argument) ?? null }))
    .filter(({ value }) => value !== null);
  const at = (location: string): Given[] => given.filter((parameter) => parameter.in === location);
  const pairsAt = (location: string): string[] => at(location).flatMap((one) => styledPairs(one.name, one.value, one));

  const base = new URL(call.base_url ?? server.base_url);
  const url = parseUrl(base.origin + base.pathname.replace(/\/$/, '') + fillPath(call.path, at('path')));
  const headers = Object.fromEntries(at('header').map((one) => [one.name, simpleText(one.value, one)]));
  const cookie = pairsAt('cookie').join('; ');
  if (cookie) headers.cookie = cookie;
  if (call.accept) headers.accept = call.accept;
  const written = call.body && args.body !== undefined ? await writeBody(call.body, args.body) : undefined;
  if (written) headers['content-type'] = written.type;

  const { credential_ref: ref } = server;
  return {
    url: withQuery(url, [base.search.slice(1), ...pairsAt('query')].filter(Boolean)),
    method: call.method,
    headers,
    body: written?.body,
    credential: ref && call.placement ? { ref, placement: call.placement } : undefined,
  };
}

function fillPath(path: string, given: Given[]): string {
  return path.replace(PATH_PARAMETER, (_whole, name: string) => {
    const parameter = given.find((one) => one.name === name);
    const text = parameter && pathText(name, parameter.value, parameter);
    // Without its id, DELETE /orders/{id} would name every order.
    if (!text) throw new Failure(`the path parameter ${name} cannot be empty`);
    return text;
  });
}

async function writeBody(
  { type, fields }: HttpBody,
  value: Json,
): Promise<{ type: string; body: string | Uint8Array }> {
  if (!fields) return { type, body: JSON_TYPE.test(type) ? writeJson(value) : textOf(value) };
  const declared = new Map(Object.entries(fields));
  const members = Object.entries(value as JsonObject).map(([name, member]) => ({
    ...(declared.get(name) ?? FORM_FIELD),
    name,
    member,
  }));
  if (!MULTIPART_TYPE.test(type)) {
    return { type, body: members.flatMap((field) => styledPairs(field.name, field.member, field)).join('&') };
  }

  const form = new FormData();
  for (const { name, member, style, file } of members) {
    for (const part of style === 'json' ? [writeJson(member)] : membersOf(member).map(textOf)) {
      form.append(name, file ? new File([part], name, { type: file }) : part);
    }
  }
  const encoded = new Response(form);
  return { type: encoded.headers.get('content-type') ?? type, body: new Uint8Array(await encoded.arrayBuffer()) };
}
