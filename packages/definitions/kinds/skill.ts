import { z } from 'zod';
import type { CompiledSkill } from '../compiled.ts';
import { fields, type Kind } from './kind.ts';

const schema = z.strictObject({
  kind: z.literal('skill'),
  // Models name skills beside tools and agents, whose names all hold a double underscore.
  name: fields.name.refine((name) => !name.includes('__'), 'must not hold __'),
  description: fields.description,
  prompt: fields.text,
  roles: fields.roles,
});

export const skill: Kind<z.infer<typeof schema>> = {
  schema,
  compile: ({ name, prompt }) => ({ compiled: { name, prompt } satisfies CompiledSkill }),
};
