import type { Use } from '../catalogue.ts';
import { compileWorkflow, type WorkflowContext } from '../workflow/compile.ts';
import { type WorkflowDocument, workflowSchema } from '../workflow/schema.ts';
import type { Kind } from './kind.ts';

const USES: Record<Parameters<WorkflowContext['has']>[0], Use> = {
  agent: { kind: 'agent' },
  entity: { kind: 'agent', as: 'records' },
  model: { kind: 'model', as: 'embedding' },
  workflow: { kind: 'workflow' },
  rate_limit: { kind: 'rate_limit' },
};

export const workflow: Kind<WorkflowDocument> = {
  schema: workflowSchema,
  async compile(document, links) {
    const steps = await compileWorkflow(document, {
      report: links.report,
      has: (kind, name, path) => links.use({ ...USES[kind], name }, path),
      tool: (name, path) => links.tool(name, path),
      tables: links.catalogue.tables,
    });
    if (steps.some(({ kind, spec }) => kind === 'embed' && !('model' in spec && spec.model))) links.use(USES.model, []);
    return { compiled: { input_schema: document.input }, steps };
  },
};
