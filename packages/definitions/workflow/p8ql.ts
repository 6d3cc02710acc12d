import { type ModeQuery, needsEmbedding } from '../../p8ql/modes.ts';
import { parseQuery, withoutFence } from '../../p8ql/parse.ts';
import { Refusal } from '../../values/errors.ts';
import { writeJson } from '../../values/json.ts';
import type { Specs, Template } from '../compiled.ts';
import { arrayTemplate, objectTemplate } from '../template.ts';
import { MarkedText } from './marks.ts';
import type { Site } from './site.ts';
import { compileStatement } from './statement.ts';

interface QueryAction {
  spec: Specs['p8ql'];
  input?: Template;
}

/** The query is parsed now, so a value can only ever fill a term or a modifier. */
export async function compileQuery(written: string, site: Site): Promise<QueryAction> {
  let marked: MarkedText | undefined;
  try {
    marked = new MarkedText(written);
    const query = parseQuery(marked.text, marked.hasMark.bind(marked));
    if (query.mode === 'SQL') return { spec: { statement: await compileStatement(withoutFence(written), site) } };
    linkNames(query, marked, site);
    return { spec: needsEmbedding(query.mode) ? { embeds: true } : {}, input: queryTemplate(query, marked, site) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    site.report(marked?.asWritten(error.message) ?? error.message);
    return { spec: {} };
  }
}

function linkNames({ from, using }: ModeQuery, marked: MarkedText, site: Site): void {
  for (const [kind, name] of [
    ['entity', from],
    ['model', using],
  ] as const) {
    if (name === undefined) continue;
    if (!marked.hasMark(name)) site.link(kind, name);
    else
      throw new Refusal('invalid', `${name}: the ${kind} is checked when the workflow is applied, so write its name`);
  }
}

function queryTemplate({ terms, ...others }: ModeQuery, marked: MarkedText, site: Site): Template {
  const templateOf = (value: unknown): Template =>
    typeof value === 'string' ? marked.templateOf(value, site) : [writeJson(value)];
  return objectTemplate({
    ...Object.fromEntries(Object.entries(others).map(([key, value]) => [key, templateOf(value)])),
    terms: arrayTemplate(terms.map(templateOf)),
  });
}
