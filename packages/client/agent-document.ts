// A zod object as an agent. Only the object's own methods are called, so the client brings no second copy of zod.
import type { z } from 'zod';
import { invalid } from './error.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const INDEX_KEYWORDS = ['x-embed', 'x-edge'];
const NOT_JSON = ['transform', 'custom', 'map', 'set', 'symbol', 'function', 'nan', 'void', 'undefined'];

export function nameOf(agent: z.ZodObject | string): string {
  const name = typeof agent === 'string' ? agent : agent.meta()?.title;
  if (!name) throw invalid("the agent has no name; give its zod object one, as in .meta({ title: 'Task' })");
  return name;
}

/** Describes what the object parses to, since that is what is stored. The rest of its `meta` is the agent's settings. */
export function documentOf(agent: z.ZodObject): object {
  const name = nameOf(agent);
  const schema = agent.toJSONSchema({
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema, path }) {
      const { type } = zodSchema._zod.def;
      if (NOT_JSON.includes(type)) throw invalid(`${name}: ${path.join('.')}: zod's ${type} has no JSON Schema`);
      if (type === 'bigint') jsonSchema.type = 'integer';
      if (type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
    },
  });
  for (const part of [schema, ...Object.values(schema.$defs ?? {})]) delete part.id;
  for (const property of Object.values(schema.properties ?? {})) liftIndexKeywords(property as JsonSchema);
  return { ...schema, additionalProperties: false, kind: 'agent', name };
}

/** `.meta(…).nullable()` leaves them one level below the property, where they would have no effect. */
function liftIndexKeywords(property: JsonSchema): void {
  for (const choice of property.anyOf ?? []) {
    liftIndexKeywords(choice);
    for (const keyword of INDEX_KEYWORDS.filter((keyword) => keyword in choice)) {
      property[keyword] = choice[keyword];
      delete choice[keyword];
    }
  }
}
