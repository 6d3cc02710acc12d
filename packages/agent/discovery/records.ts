// The built-in tools that read and write records, as the run's owner.
import { isDeepStrictEqual } from 'node:util';
import type { CompiledAgent } from '../../definitions/compiled.ts';
import { argumentsOf, type Message } from '../../models/chat.ts';
import type { Json, JsonObject } from '../../values/json.ts';
import type { AgentTool } from '../toolbox.ts';
import type { TurnContext } from '../turn.ts';
import { builtIn, requireFit, succeededCalls } from './built-in.ts';

const SAVE = 'save';

const P8QL = `Reads records with one P8QL query:
SCHEMA ["Entity"]: what exists; start here
[FUZZY] LOOKUP "name", …
TEXT|SEMANTIC|SEARCH "text" FROM Entity: by words|meaning|both
GRAPH "name" [DEPTH n] [TYPE relation]: linked records
RELEVANCE "name", …: the most related
PATH "a", "b": how they are linked
All but SCHEMA take LIMIT n. To filter, count or join, write a Postgres SELECT on the tables in SCHEMA.`;

export function readingTools({ entities, discover }: CompiledAgent, { database, query }: TurnContext): AgentTool[] {
  const functions = discover === false ? '' : ' Each comes with `functions` for it, which you can activate.';
  return [
    builtIn<{ keys: string[] }>({
      name: 'get_entities',
      description: `Looks records of any type up by name, such as a code in the question.${functions}`,
      takes: { keys: { type: 'array', items: { type: 'string' }, minItems: 1 } },
      run: ({ keys }) => database.call('query_mode', { query: { mode: 'LOOKUP', terms: keys }, entities }),
    }),
    builtIn<{ query: string }>({
      name: 'query',
      description: P8QL,
      takes: { query: { type: 'string' } },
      run: (args) => query(args.query, { entities }),
    }),
  ];
}

export function saveTool(
  agent: CompiledAgent,
  schema: JsonObject,
  lease: string,
  { database }: TurnContext,
): AgentTool {
  const besides = agent.output === 'structured' ? ' Your final answer is saved anyway, so this is for others.' : '';
  const tool = builtIn<{ records: JsonObject[] }>({
    name: SAVE,
    description: `Saves ${agent.name} records, all or none. One whose key exists replaces that whole record.${besides}`,
    takes: { records: { type: 'array', items: { type: 'object' }, minItems: 1 } },
    async run({ records }, { idempotencyKey }) {
      for (const [index, record] of records.entries()) {
        await requireFit(record, schema, `nothing was saved; record ${index + 1} is not valid`);
      }
      const saved = await database.call<number | null>('save_once', {
        lease,
        idempotencyKey,
        entity: agent.name,
        records,
      });
      return { saved: saved ?? records.length };
    },
  });
  // References start from the root, so what they point to moves there.
  const { $defs, definitions, $schema: _dialect, $id: _id, ...items } = schema;
  const properties = { records: { type: 'array', items } };
  const parameters = { ...tool.parameters, properties, ...($defs && { $defs }), ...(definitions && { definitions }) };
  return { ...tool, parameters: parameters as JsonObject, writes: true };
}

/** Whether the turn has saved this very record. Without a key, saving it again as the answer would make a second. */
export function wasSaved(record: Json, messages: Message[]): boolean {
  const saved = succeededCalls(messages, SAVE).flatMap(({ call }) => argumentsOf(call).records);
  return saved.some((other) => isDeepStrictEqual(other, record));
}
