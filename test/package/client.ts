// A user's program, which .ci/package compiles and runs against `p8 dev` of the installed package.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { connect } from 'percolate-serverless';
import { z } from 'zod';

const server: { url: string; key: string } = JSON.parse(readFileSync('.p8/server.json', 'utf8'));
const p8 = connect(server);

const Note = z.object({ name: z.string(), stars: z.int() }).meta({ title: 'Note', description: 'A note.' });
const notes = p8.repository(Note);
await notes.register();
await notes.save([{ name: 'first', stars: 5 }]);
const { value: note } = await notes.list().next();
assert(note);
// It does not compile if the types are lost on the way, and `stars` takes text too.
const takesText: string extends typeof note.stars ? true : false = false;
assert.deepEqual([note.stars, takesText], [5, false]);

const run = await p8.workflow('add-task').run({ name: 'From the client' });
assert.deepEqual(run.output, { task: 'From the client', open_tasks: 4 });

assert.match(await (await fetch(server.url)).text(), /<script/);
assert((await fetch(`${server.url}/?file=main.js`)).ok);

const schema = createRequire(import.meta.url)('percolate-serverless/definitions.schema.json');
assert.deepEqual(schema, JSON.parse(readFileSync('.p8/definitions.schema.json', 'utf8')));
