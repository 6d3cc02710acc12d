import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { DuplicateCounter } from '../packages/cli/loading/duplicates.ts';
import { readRecords } from '../packages/records/read.ts';
import { numberFrom, readJson, writeJson } from '../packages/values/json.ts';
import { cleanUp, launch, p8, scratchFolder } from './support/process.ts';
import { startServer } from './support/server.ts';

const PATH = '/v1/entities/Item/records';
const properties = {
  name: { type: 'string' },
  part_code: { type: 'string' },
  n: { type: 'integer' },
  price: { type: 'number' },
  ok: { type: 'boolean' },
  day: { type: 'string', format: 'date' },
  at: { type: 'string', format: 'date-time' },
  tags: { type: 'array', items: { type: 'string' }, 'x-edge': 'tagged' },
};

let server;
let entity;
let users = 0;

/** Keys are unique for each owner, so a new member starts with no records. */
const member = () => server.user('acme', `user${users++}`);
const post = (client, body, type = 'text/csv', query = '') => client.post(PATH + query, body, { 'content-type': type });

async function stored(client) {
  const { items } = (await client.get(PATH)).body;
  return items.map((item) =>
    Object.fromEntries(Object.entries(item).filter(([k, v]) => k in properties && v !== null)),
  );
}

async function read(bytes, options = {}) {
  const records = [];
  const chunks = typeof bytes === 'string' ? [Buffer.from(bytes)] : bytes;
  for await (const { line, record } of readRecords(chunks, { entity, type: '', notes: new Set(), ...options })) {
    records.push({ line, record });
  }
  return records;
}

beforeAll(async () => {
  server = await startServer();
  await server.apply([
    { kind: 'agent', name: 'Item', description: 'A secret prompt.', properties },
    { kind: 'agent', name: 'Shared', description: 'Shared.', properties, visibility: 'tenant' },
    { kind: 'agent', name: 'Payroll', description: 'Hidden.', properties, roles: ['admin'] },
  ]);
  entity = (await (await member()).get('/v1/entities/item')).body;
});

afterAll(async () => {
  await cleanUp();
  await server.close();
});

test("a member reads an entity's schema, but not its prompt nor a hidden entity's", async () => {
  expect(entity).toMatchObject({ name: 'Item', key: ['name'], schema: { properties } });
  expect(writeJson(entity)).not.toContain('secret');
  expect((await (await member()).get('/v1/entities/Payroll')).status).toBe(404);
});

describe('the same records', () => {
  const records = [
    { name: 'Zoë', part_code: '007', n: numberFrom('9007199254740993'), price: 1.5, ok: true, tags: ['a'] },
    { name: 'b', day: '2024-01-31' },
  ];
  const header = 'name,part_code,n,price,ok,tags,day';
  const rows = 'Zoë,007,9007199254740993,1.5,true,"[""a""]",\nb,,,,,,2024-01-31\n';
  const csv = `${header}\n${rows}`;
  const lines = records.map((record) => writeJson(record)).join('\n');

  test.each([
    ['CSV', csv],
    ['a BOM and CRLF', `\uFEFF${csv.replaceAll('\n', '\r\n')}`],
    ['CR', csv.replaceAll('\n', '\r')],
    ['semicolons and decimal commas', csv.replaceAll(',', ';').replace('1.5', '1,5')],
    ['tabs', csv.replaceAll(',', '\t'), 'text/tab-separated-values'],
    ['a sep= line', `sep=~\n${csv.replaceAll(',', '~')}`],
    ['a typed header, and TRUE', ` Name ,Part Code, N,PRICE,Ok,tags,day\n${rows.replace('true', 'TRUE')}`],
    ['a space after each comma', csv.replaceAll(',', ', ')],
    ['empty rows', `\n,,\n${csv.replaceAll('\n', '\n\n,,,,,,\n \n')}`],
    ['empty columns', csv.replaceAll('\n', ',,\n')],
    ['a title', `Name,"Q3, final\n\n${csv}`],
    ["CSV under curl's default type", csv, 'application/x-www-form-urlencoded'],
    ['an indented array', `\uFEFF${writeJson(records, 2).replaceAll('\n', '\r\n')}`, 'application/json'],
    ['JSON Lines', `\n${lines}\n\n`, 'application/x-ndjson'],
    ['JSON Lines after curl -d', lines.replace('\n', ''), 'application/x-www-form-urlencoded'],
  ])('come from %s', async (_name, body, type?) => {
    const client = await member();
    expect((await post(client, body, type)).body).toMatchObject({ saved: 2 });
    expect(await stored(client)).toEqual(records);
  });

  test('come from our own export, and the reply says what was left out', async () => {
    const [first, second] = [await member(), await member()];
    expect((await post(first, `Stock\n${csv}`)).body.notes).toEqual([expect.stringContaining('header, on line 1')]);
    const page = await first.get(PATH);
    for (const body of [page.text, page.body.items]) {
      expect((await second.post(PATH, body)).body).toEqual({ saved: 2, notes: [expect.stringContaining('owner_id')] });
    }
    expect(await stored(second)).toEqual(records);
    expect((await second.get(PATH)).body.items[0].owner_id).toBe(second.id);
  });

  test('come with their lines, wherever the bytes are cut', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'a é😀"\\,;{}[]:\n\r'), minLength: 1 });
    const record = fc.record({ name: text.map((name) => `x${name}`), part_code: text }, { noNullPrototype: true });
    const cell = (value) => `"${value.replaceAll('"', '""')}"`;
    const formats = [
      { start: 'name,part_code\r\n', row: ({ name, part_code }) => `${cell(name)},${cell(part_code)}\r\n` },
      { start: '\r\n', row: (value) => `${writeJson(value, 1)}\r\n` },
    ];
    const input = fc.tuple(
      fc.array(record, { minLength: 1 }),
      fc.constantFrom(...formats),
      fc.integer({ min: 1, max: 9 }),
    );
    const property = fc.property(input, async ([values, { start, row }, size]) => {
      let file = start;
      const expected = values.map((record) => {
        const line = file.split(/\r\n?|\n/).length;
        file += row(record);
        return { line, record };
      });
      const bytes = Buffer.from(file);
      const chunks = Array.from({ length: bytes.length }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
      expect(await read(chunks)).toEqual(expected);
    });
    await fc.assert(property, { seed: 4 });
  });
});

describe('a cell', () => {
  const convert = async (field, cell, options?) => (await read(`name,${field}\na,"${cell}"`, options))[0].record[field];

  test.each([
    ['part_code', ' 1.0E+3 ', ' 1.0E+3 '],
    ['n', ' +007 ', 7],
    ['n', '12.0', 12],
    ['n', '1,234,567', 1234567],
    ['n', '1,234', 1234, { decimal: 'point' }],
    ['price', '1,234', 1.234, { decimal: 'comma' }],
    ['price', '1.234', 1.234],
    ['price', '0,125', 0.125],
    ['price', '−1.234,5', -1234.5],
    ['price', '1\u00a0234.5', 1234.5],
    ['price', '1.5E-3', 0.0015],
    ['price', '0.12345678901234567891', numberFrom('0.12345678901234567891')],
    ['ok', 'No', false],
    ['day', '31/01/2024', '2024-01-31'],
    ['day', '1/2/2024', '2024-01-02', { dates: 'mdy' }],
    ['day', '2 Feb 2024', '2024-02-02'],
    ['day', '2024-01-31 00:00:00', '2024-01-31'],
    ['at', '2024-01-31 09:30:00.123456+01', '2024-01-31T09:30:00.123456+01:00'],
    ['at', '1/31/2024 12:05 AM', '2024-01-31T00:05:00Z', { zone: 'UTC' }],
  ])('in %s, %j is %s', async (field, cell, value, options?) => {
    expect(await convert(field, cell, options)).toEqual(value);
  });

  test.each([
    ['n', '1,234', '"1,234" could be 1234 or 1.234; set the option "decimal"'],
    ['n', '1.000', '"1.000" could be 1.000 or 1000'],
    ['price', '1,234', '"1,234" could be 1234 or 1.234'],
    ['n', '1.23E+15', '"1.23E+15" may have lost digits'],
    ['n', '1.5', '"1.5" is not a whole number'],
    ['n', '9223372036854775808', 'does not fit its column'],
    ['price', '12%', '"12%" is not a number'],
    ['ok', 'maybe', '"maybe" is not a boolean'],
    ['day', '01/02/2024', '"01/02/2024" could have the day or the month first; set the option "dates"'],
    ['day', '2024-02-30', 'must match format "date"'],
    ['day', '45322', '"45322" is not a date'],
    ['at', '2024-01-31 09:30', '"2024-01-31 09:30" has no time zone'],
    ['tags', 'a, b', '"a, b" has to be JSON'],
  ])('in %s, %j is refused', async (field, cell, message) => {
    await expect(convert(field, cell)).rejects.toThrow(`line 2: ${field}: ${message}`);
  });

  test('with three decimals follows the numbers above it, and marks are not mixed', async () => {
    expect((await read('name;price\na;0,5\nb;1,234'))[1].record.price).toBe(1.234);
    await expect(read('name;price\na;1.234')).rejects.toThrow('line 2: price: "1.234" could be');
    await expect(read('name,price\na,1.234\nb,"1,5"')).rejects.toThrow('line 3: price: "1,5" has a decimal comma');
  });
});

describe('a refusal', () => {
  test.each([
    ['name,prize\na,1', 'line 1: Item has no property "prize"; did you mean "price"?'],
    ['name,n,N\na,1,2', 'line 1: n: is both column 2 and 3'],
    ['id,name\n1,a', 'line 1: Item has no property "id"'],
    ['n\n1', 'line 1: name: is required, but has no column'],
    ['a,1\nb,2', 'line 1: the header has to name columns among name, part_code'],
    ['a,1\nname,n\nb,2', 'line 1: this looks like a record, but the header is on line 2'],
    ['name,n\na,1\nb,2,', 'line 3: the header has 2 cells and this row has 3'],
    ['name,n\na,1\nb', 'line 3: the header has 2 cells and this row has 1'],
    ['name,\na,\nb,2', 'line 3: "2" is in column 2, which has no name'],
    ['name,part_code\na,1\nname,part_code', 'line 3: the header is repeated'],
    ['name,n\r\n"a\r\nb",1\r\n\r\n,2\r\nc,x', 'line 5: name: is required\nline 6: n: "x" is not a number'],
    ['name\na\n\n"b\nc\n', 'line 4: a quote is never closed'],
    ['name\n"a\nb\n"c"\n', 'line 2: a quote stands inside a cell'],
    [Buffer.from('name\na\nRenée\n', 'latin1'), 'line 3: "Ren\uFFFDe" is not valid UTF-8'],
    ['name,n\na,1\nb,2\nTotal,3\n', 'line 4: this looks like a row of totals'],
    ['```json\n[{"name": "a"}]\n```', 'line 1: expected a record, as a JSON object'],
    ['{"name": "a", "n": "12"}', 'line 1: n: must be integer, but is "12"'],
    ['namea', 'curl -d drops line breaks'],
    [' \n', 'there is nothing to load'],
    ['{"name": "a"}\n{"name": "b", "id": 1}', 'line 2: id: is filled in by the server'],
    ['{"name": "a", "name": "b"}', 'line 1: the record has the same field twice'],
    ['[{"name": "a"},\n{"name":\n tru}]', 'line 3: the record is not valid JSON'],
    ['[{"name": "a"},\n{"name": "b"}', 'line 2: expected a comma or the "]"'],
    ['[{"name": "a"},\n]', 'line 2: expected a record'],
    ['{"name": "a"}\n{"name": "b"\n{"name": "c"}', 'line 2: not valid JSON: the record that starts here is never'],
  ])('of %j names the cause, and nothing is saved', async (body, detail) => {
    const client = await member();
    const reply = await post(client, body, 'application/x-www-form-urlencoded');
    expect(reply.body).toMatchObject({ status: 400, detail: expect.stringContaining(detail) });
    expect(await stored(client)).toEqual([]);
  });

  test.each([
    ['records', `name\n${'a\n'.repeat(10_001)}`],
    ['edges', `name,tags\n${`a,"[${Array(101).fill('""t""')}]"\n`.repeat(200)}`],
  ])('of too many %s for one statement points to p8 load', async (_what, body) => {
    expect((await post(server, body)).body).toMatchObject({ status: 413, detail: expect.stringContaining('p8 load') });
  });

  test.each([
    ['name\na\n"', 'x\n'],
    ['name\na\n', 'a,'],
    ['[\n{"name": "a"},\n{"name": "', 'xx'],
  ])('of an endless record after %j comes at the limit', async (start, filler) => {
    const chunks = [Buffer.from(start), ...Array(100).fill(Buffer.from(filler.repeat(32_768)))].values();
    await expect(read(chunks)).rejects.toThrow('line 3: the record is larger than the limit of 4 MB');
    expect([...chunks].length).toBeGreaterThan(30);
  });

  test.each(['{\n"a": hunter2\n}', '[1,\n"hunter2" 2]', '{"a":\n"hunter2\\x"}', '\n{"hunter2": 1\n\n', '[\n-hunter2]'])(
    'of the JSON %j gives its line and none of its text',
    (text) => expect(() => readJson(text, 'it')).toThrow(/^line 2: it is not valid JSON \((?!.*hunter)[^\d]+\)$/),
  );
});

describe('p8 load', () => {
  const rows = (count) => Array.from({ length: count }, (_, n) => `r${n},${n}\n`).join('');
  const env = ({ url, key }) => ({ P8_URL: url, P8_KEY: key });
  const loadStdin = (client) => launch('packages/cli/main.ts', ['load', 'Item', '-'], { env: env(client) });
  const count = async ({ id }) => (await server.admin(`select from entities.item where owner_id = '${id}'`)).length;

  function loadFile(client, text, args = ['Item']) {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'items.csv'), text);
    return p8(['load', ...args, 'items.csv'], { cwd, env: env(client) });
  }

  test('saves in batches, and counts duplicates across them', async () => {
    const client = await member();
    const text = `name,n\n${rows(1000)}r0,"1,234"\n`;
    const { stdout, stderr } = await loadFile(client, text, ['--json', '--decimal', 'point', 'Item']);
    expect([JSON.parse(stdout), stderr]).toEqual([{ saved: 1000, duplicates: 1 }, '']);
    expect(await count(client)).toBe(1000);
    expect((await stored(client))[0]).toEqual({ name: 'r0', n: 1234 });
  });

  test('saves nothing of a file whose last row is bad', async () => {
    const client = await member();
    const { code, stderr } = await loadFile(client, `name,n\n${rows(1000)}last,x\n`);
    expect(stderr).toContain('nothing was saved from items.csv\nline 1002: n: "x" is not a number');
    expect([code, await count(client)]).toEqual([1, 0]);
  });

  test('says exactly how much of standard input was saved', async () => {
    const client = await member();
    const { stdin, ended } = loadStdin(client);
    stdin.end(`name,n\n${rows(1000)}last,x\n`);
    const { stderr } = await ended;
    const saved = await count(client);
    expect(stderr).toContain(
      `the first ${saved} records of standard input were saved, up to the one on line ${saved + 1}`,
    );
    expect(stderr).toContain('line 1002: n:');
  });

  test('saves before its input ends, and says how much when interrupted', async () => {
    const client = await member();
    const { stdin, kill } = loadStdin(client);
    stdin.write(Array.from({ length: 200 }, (_, n) => `{"name": "r${n}"}\n`).join(''));
    await vi.waitFor(async () => expect(await count(client)).toBe(125), 30_000);
    expect(await kill('SIGINT')).toMatchObject({ code: 130, stderr: expect.stringMatching(/(first|next) 125/) });
  });

  test('names the lines of a batch that only the server can refuse', async () => {
    await (await member()).post('/v1/entities/Shared/records', { name: 'r130' });
    const { stderr } = await loadFile(await member(), `name,n\n${rows(135)}`, ['Shared']);
    expect(stderr).toMatch(/first 125 records of items.csv were saved.*\nlines 127 to 136: a colleague owns/);
  });

  test('counts duplicates among more keys than it keeps in memory, by value', () => {
    const counter = new DuplicateCounter({ ...entity, key: ['n', 'at'] });
    for (let n = 0; n < 150_000; n++) counter.add({ n, at: '2024-01-01T12:00:00Z' });
    for (let n = 0; n < 500; n++) counter.add({ n, at: '2024-01-01T13:00:00.000+01:00' });
    counter.add({ n: 0, at: '2024-01-01T12:00:00.000001Z' });
    expect(counter.count()).toBe(500);
    counter.close();
  });
});
