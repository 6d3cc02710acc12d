// Text to YAML syntax trees, within limits that the parser does not keep by itself.
import { Composer, type CST, type Document, Lexer, Parser, type YAMLError } from 'yaml';
import { LIMITS } from '../values/limits.ts';
import type { Faults } from './faults.ts';

export const TOO_DEEP = `this is nested deeper than the limit of ${LIMITS.nesting} levels`;
export const QUOTE_TEMPLATE = 'YAML reads {{…}} as a map inside a map; put the whole value in quotes';

/** The parser keeps about 300 bytes for each. 5 MB of ordinary YAML or JSON has up to 1.7 million. */
const TOKENS = 2_000_000;

/** The parser's own check for repeated keys takes quadratic time, so `readYaml` makes that check. */
const OPTIONS = { schema: 'core', uniqueKeys: false, merge: false, resolveKnownTags: false } as const;

/** Yields the documents that are well formed, one at a time, and reports the first error of each of the others. */
export function* yamlDocuments(text: string, faults: Faults): Generator<Document.Parsed> {
  for (const document of new Composer(OPTIONS).compose(tokens(text, faults), true, text.length)) {
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (error) faults.add(error.pos[0], explain(error, text));
    else yield document;
  }
}

function* tokens(text: string, faults: Faults): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // Composing is recursive, so depth is checked here. The stack also holds the document and a scalar.
    if (parser.stack.length > LIMITS.nesting + 2) throw faults.fatal(parser.offset, TOO_DEEP);
    if (++count > TOKENS) throw faults.fatal(parser.offset, `the text has more than the limit of ${TOKENS} tokens`);
  }
  yield* parser.end();
}

/** What the line of an error may hold, and the cause that it points to. */
const CAUSES: [RegExp, string][] = [
  [/^\s*```/, 'remove the Markdown fence (```)'],
  [/^\s*\/[/*]/, 'JSON has no comments, and those of YAML start with #'],
  [/^[^'"]*\u00A0/, 'this line holds a no-break space; use a plain one'],
  [/^[^'"]*\{\{/, QUOTE_TEMPLATE],
];

function explain({ code, message, pos: [offset] }: YAMLError, text: string): string {
  if (code === 'TAB_AS_INDENT') return 'YAML does not allow tabs as indentation; use spaces';
  if (code === 'TAG_RESOLVE_FAILED') return 'YAML reads a leading ! as a tag; put the value in quotes';
  if (code === 'BLOCK_AS_IMPLICIT_KEY') return 'check the indentation, and put a value that holds ": " in quotes';
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  const cause = CAUSES.find(([sign]) => sign.test(line))?.[1];
  return cause ?? `this is not valid YAML or JSON (${message.slice(0, 200)})`;
}
