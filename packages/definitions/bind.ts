// `bind` in an agent's `tools`: arguments that the definition fixes, and the model never sees.
import { isJsonObject, type Json, type JsonObject } from '../values/json.ts';
import { didYouMean } from '../values/nearest.ts';
import type { Links } from './catalogue.ts';
import type { Template } from './compiled.ts';
import { objectTemplate, type TemplateSite, valueTemplate } from './template.ts';
import { IN_BODY, readArgumentOffer } from './tool-arguments.ts';
import { USER_FACTS } from './workflow/site.ts';
import type { Path } from './yaml.ts';

interface Choice {
  server: string;
  /** Full names. Without them, all of the server's. */
  tools?: string[];
}

/** Gives an object of the bound values, by key. `body: {field: …}` is another way to write `body.field`. */
export function compileBind(bind: JsonObject, choice: Choice, links: Links, path: Path): Template {
  const entries = Object.entries(bind).flatMap(([key, value]): [string, Json, Path][] =>
    key === 'body' && isJsonObject(value)
      ? Object.entries(value).map(([field, member]) => [IN_BODY + field, member, [...path, key, field]])
      : [[key, value, [...path, key]]],
  );
  for (const [key, , at] of entries) linkArgument(key, choice, links, at);
  return objectTemplate(
    Object.fromEntries(entries.map(([key, value, at]) => [key, valueTemplate(value, userSite(links, at))])),
  );
}

/** The agent uses each argument that it binds, so a server that renames one is refused rather than left unbound. */
function linkArgument(key: string, { server, tools }: Choice, links: Links, path: Path): void {
  const offers = links.catalogue.find('toolserver', server)?.offers;
  if (!offers) return;
  const chosen = offers.flatMap((offer) => {
    const found = readArgumentOffer(offer);
    return found && (tools?.includes(found.tool) ?? true) ? [{ offer, argument: found.argument }] : [];
  });
  const bound = chosen.filter(({ argument }) => argument === key || argument === IN_BODY + key);
  for (const { offer } of bound) links.uses.push({ kind: 'toolserver', name: server, as: offer, path });
  if (bound.length > 0) return;
  const names = chosen.map(({ argument }) => argument);
  links.report(path, `no chosen tool of "${server}" has the argument "${key}"${didYouMean(key, names)}`);
}

/** An agent belongs to no one workflow, so its caller is all that it can refer to. */
function userSite(links: Links, path: Path): TemplateSite {
  return {
    at: (key) => userSite(links, [...path, key]),
    report: (message) => links.report(path, message),
    resolve({ keys: [root, ...rest], ...written }) {
      if (root !== 'user' || !USER_FACTS.includes(rest.join('.'))) {
        const known = USER_FACTS.map((fact) => `{{user.${fact}}}`).join(', ');
        links.report(path, `${written.label}: a bound value can refer only to ${known}`);
      }
      return { source: 'user', path: rest, ...written };
    },
  };
}
