// The documents' shapes as JSON Schema, for editors. An apply checks more: links, templates and SQL.
import { z } from 'zod';
import { KINDS } from './kinds/index.ts';

/** Draft 7, which is what editors know best. It takes a document or an array of them. */
export function definitionsJsonSchema(): object {
  const names = Object.keys(KINDS);
  const kinds = Object.entries(KINDS).map(([name, { schema }]) => [name, describe(schema)]);
  const document = {
    type: 'object',
    required: ['kind', 'name'],
    properties: { kind: { enum: names } },
    // Unlike oneOf, this has an editor complain about the one kind that was meant.
    allOf: names.map((name) => when({ required: ['kind'], properties: { kind: { const: name } } }, refer(name))),
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Percolate Serverless definitions',
    ...when({ type: 'array' }, { items: refer('document') }),
    else: refer('document'),
    definitions: { document, ...Object.fromEntries(kinds) },
  };
}

function describe(schema: z.ZodType): object {
  const { $schema: _draft, ...described } = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      // Each custom schema in a document is a map that is passed on untouched.
      if (zodSchema._zod.def.type === 'custom') jsonSchema.type = 'object';
    },
  });
  return described;
}

function when(condition: object, then: object): object {
  return { if: condition, then };
}

function refer(name: string): object {
  return { $ref: `#/definitions/${name}` };
}
