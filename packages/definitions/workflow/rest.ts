import { writeJson } from '../../values/json.ts';
import type { Specs, Template } from '../compiled.ts';
import { arrayTemplate, objectTemplate, parseTemplate, resolvePieces, valueTemplate } from '../template.ts';
import type { Task } from './schema.ts';
import type { Site } from './site.ts';

/** Text after which a value can still be the scheme, the host or the port. */
const OPEN_ORIGIN = /^(https?(:\/\/[^/\\?#@]*)?)?$/i;

export function compileRest(task: Task, taskSite: Site): { spec: Specs['rest']; input: Template } {
  const site = taskSite.at('rest');
  const rest = typeof task.rest === 'object' ? task.rest : { url: task.rest ?? '' };
  const { credential_ref, credential_header } = rest;
  const method = rest.method?.toUpperCase() ?? 'GET';

  if (rest.body !== undefined && ['GET', 'HEAD'].includes(method)) {
    site.at('body').report(`a ${method} request has no body; set the method, such as POST`);
  }
  if (credential_header && !credential_ref) site.at('credential_header').report('needs a credential_ref to send');
  if (rest.origins && task.origins) taskSite.at('origins').report('is given twice, here and under rest');

  const originsSite = (rest.origins ? site : taskSite).at('origins');
  const origins = (rest.origins ?? task.origins)?.map((origin, index) => checkOrigin(origin, originsSite.at(index)));
  const [headers, query, body] = (['headers', 'query', 'body'] as const).map((key) =>
    rest[key] === undefined ? undefined : valueTemplate(rest[key], site.at(key)),
  );
  const url = urlTemplate(rest.url.trim(), origins, rest === task.rest ? site.at('url') : site);
  return {
    spec: { method, credential_ref, credential_header, origins },
    input: objectTemplate({ url, headers, query, body }),
  };
}

function urlTemplate(url: string, origins: string[] | undefined, site: Site): Template {
  const parts = resolvePieces(parseTemplate(url), site, false);
  const start = parts[0] as string;
  if (parts.length > 1 && OPEN_ORIGIN.test(start)) {
    if (!origins) site.report('its host comes from a template, so list the origins that the step may call');
  } else if (!hasWebOrigin(start)) {
    site.report('must be an http:// or https:// URL with no user name or password; a secret goes in credential_ref');
  }
  return arrayTemplate(parts.map((part) => [typeof part === 'string' ? writeJson(part) : part]));
}

function checkOrigin(origin: string, site: Site): string {
  const url = hasWebOrigin(origin) && !/[*{]/.test(origin) ? new URL(origin) : undefined;
  if (url && url.href === `${url.origin}/`) return url.origin;
  site.report('must be one fixed origin with no path, such as https://api.example.com');
  return origin;
}

function hasWebOrigin(url: string): boolean {
  return /^https?:\/\/[^\s/\\?#@]+([/?#]|$)/i.test(url) && URL.canParse(url);
}
