import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MODE_NAMES, MODES, MODIFIERS } from '../packages/p8ql/modes.ts';
import { parseQuery } from '../packages/p8ql/parse.ts';
import { Refusal } from '../packages/values/errors.ts';

const SEEDED = { seed: 8, numRuns: 1000 };
const lookup = (...terms) => ({ mode: 'LOOKUP', terms });

test.each([
  ['lookup "a", \'b\';', lookup('a', 'b')],
  ['\ufeffLOOKUP\r\n"a"\u00a0-- the name\r\n/* only */', lookup('a')],
  ['```p8ql\r\nLOOKUP "a";\r\n```', lookup('a')],
  ['```LOOKUP "a"```', lookup('a')],
  ['`LOOKUP "a"`', lookup('a')],
  ['```SCHEMA\n```', { mode: 'SCHEMA', terms: [] }],
  [
    String.raw`LOOKUP 'O''Brien', "say \"hi\"\n\u00e9", "C:\docs", "it''s", "“x”; -- y"`,
    lookup("O'Brien", 'say "hi"\né', 'C:\\docs', "it''s", '“x”; -- y'),
  ],
  ['Fuzzy Lookup "a" limit 1000', { ...lookup('a'), fuzzy: true, limit: 1000 }],
  ['GRAPH "a" LIMIT 5 TYPE part_of DEPTH 2', { mode: 'GRAPH', terms: ['a'], depth: 2, type: 'part_of', limit: 5 }],
  ['SEARCH "a" USING text-3.small FROM Type', { mode: 'SEARCH', terms: ['a'], from: 'Type', using: 'text-3.small' }],
  ["-- why\n/* how */ (select $$it's$$)", { mode: 'SQL', sql: "-- why\n/* how */ (select $$it's$$)" }],
  ['```sql\nwith a as (select 1) table a\n```', { mode: 'SQL', sql: 'with a as (select 1) table a\n' }],
])('%j parses', (text, query) => {
  expect(parseQuery(text)).toEqual(query);
});

test.each([
  ['', 'the query is empty; start with LOOKUP,'],
  ['What is T-1?', 'start with LOOKUP,'],
  ['LOKUP "a"', 'LOKUP is not a mode; write LOOKUP'],
  ['selct 1', 'write SELECT'],
  ['SQL select 1', 'start with SELECT'],
  ['show tables', 'write SCHEMA'],
  ['delete from task', 'DELETE changes data, and P8QL only reads'],
  ['FUZZY "a"', 'write [FUZZY] LOOKUP'],
  ['LOOKUP FUZZY "a"', 'FUZZY goes only before LOOKUP'],
  ['LOOKUP Acme Corp LIMIT 2', 'write LOOKUP "Acme Corp"'],
  ['LOOKUP “Acme”', '“ is a curly quote; type a plain "'],
  ['LOOKUP "Acme', 'a " is never closed'],
  ["LOOKUP 'O'Brien'", "write \\'"],
  ['LOOKUP ["a"]', 'needs text in quotes before ['],
  ['LOOKUP "a" "b"', '"b" has to follow a comma'],
  ['LOOKUP " "', 'nothing between the quotes'],
  ['LOOKUP "a" DEPTH 2', 'DEPTH goes with GRAPH, PATH, not with LOOKUP'],
  ['LOOKUP "a" FROM Task', 'FROM goes with TEXT, SEMANTIC, SEARCH, not with LOOKUP'],
  ['TEXT "a" FROM Task USING m', 'USING goes with SEMANTIC, SEARCH, not with TEXT'],
  ['SEARCH "a" LIMIT 5', 'SEARCH needs FROM and an entity'],
  ['SEARCH "a" FROM LIMIT 5', 'FROM needs a name before LIMIT'],
  ['SEARCH "a" FORM Task', 'FORM is not a keyword; write FROM'],
  ['TEXT "a" FROM Task, Note', 'a modifier takes one value'],
  ['TEXT "a" FROM Task WHERE done', 'TEXT has no WHERE; to filter, sort or join, write SQL'],
  ['GRAPH "a" order by name', 'GRAPH has no ORDER BY'],
  ['GRAPH "a", "b"', 'RELEVANCE and PATH take several'],
  ['PATH "a"', 'PATH joins two names or more'],
  ['PATH "a" TO "b"', 'write PATH "name", "name"'],
  ['GRAPH "a" DEPTH -1', 'DEPTH needs a whole number from 1'],
  ['LOOKUP "a" LIMIT 1001', 'write LIMIT 1000'],
  ['LOOKUP "a" LIMIT 1 LIMIT 2', 'LIMIT is given twice'],
  ['LOOKUP "a"; LOOKUP "b"', 'send one at a time'],
])('%j is refused with what to write instead', (text, advice) => {
  expect(() => parseQuery(text)).toThrow(advice);
});

test('the longest query parses, and one past it is refused', () => {
  const name = '\\"'.repeat(49_995);
  expect(parseQuery(`LOOKUP  "${name}"`)).toEqual(lookup('"'.repeat(49_995)));
  expect(() => parseQuery(`LOOKUP   "${name}"`)).toThrow('limit of 100000 characters');
});

const awkward = fc.constantFrom(...'"\'\\`;,n \n“', '--', '/*', 'LIMIT');
const text = fc
  .string({ unit: fc.oneof(awkward, fc.string({ unit: 'binary', maxLength: 1 })) })
  .filter((s) => s.trim());
const count = fc.integer({ min: 1, max: 1000 });
const VALUES = { from: text, using: text, type: text, depth: count, limit: count };

const queries = fc.constantFrom(...MODE_NAMES).chain((mode) => {
  const { terms, modifiers } = MODES[mode];
  const keys = modifiers.map((modifier) => modifier.toLowerCase());
  return fc.record(
    {
      mode: fc.constant(mode),
      terms: fc.array(text, { minLength: terms[0], maxLength: Math.min(terms[1], 4) }),
      ...(mode === 'LOOKUP' && { fuzzy: fc.constant(true) }),
      ...Object.fromEntries(keys.map((key) => [key, VALUES[key]])),
    },
    { requiredKeys: ['mode', 'terms', ...keys.filter((key) => key === 'from')] },
  );
});

/** One of the many ways to write a query. */
function print({ mode, fuzzy, terms, ...modifiers }, generate) {
  const any = (...choices) => generate(fc.constantFrom, ...choices);
  const keyword = (word) => any(word.toUpperCase(), word.toLowerCase());
  const quoted = (value) =>
    any(JSON.stringify(value), `'${value.replaceAll('\\', '\\\\').replaceAll("'", any("''", "\\'"))}'`);
  const entries = Object.entries(modifiers);
  const words = [
    ...(fuzzy ? [keyword('fuzzy')] : []),
    keyword(mode),
    terms.map(quoted).join(any(',', ' , ')),
    ...generate(fc.shuffledSubarray, entries, { minLength: entries.length }).flatMap(([key, value]) => [
      keyword(key),
      typeof value === 'number' ? value : quoted(value),
    ]),
  ];
  const query = words.join(any(' ', '\r\n', ' /* " */ ', " -- '\n")) + any('', ';');
  return any(query, `\`\`\`p8ql\n${query}\n\`\`\``);
}

test('however a query is printed, it parses back', async () => {
  await fc.assert(
    fc.property(queries, fc.gen(), (query, generate) => {
      expect(parseQuery(print(query, generate))).toEqual(query);
    }),
    SEEDED,
  );
});

test('any text gives a query or a short refusal', async () => {
  const word = fc.oneof(fc.constantFrom(...MODE_NAMES, ...MODIFIERS, 'FUZZY', '"a"', '7', '```'), awkward, text);
  const outcomes = new Set();
  await fc.assert(
    fc.property(fc.constantFrom('', 'GRAPH', 'LOOKUP "a"', 'TEXT "a" FROM'), fc.array(word), (start, words) => {
      try {
        outcomes.add(parseQuery([start, ...words].join(' ')).mode);
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
        expect(error.message.length).toBeLessThan(300);
        outcomes.add('refused');
      }
    }),
    { ...SEEDED, numRuns: 5000 },
  );
  expect([...outcomes]).toEqual(expect.arrayContaining(['refused', 'LOOKUP', 'TEXT']));
});
