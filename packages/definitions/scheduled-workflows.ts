import type { JsonObject } from '../values/json.ts';
import { validatorFor } from '../values/json-schema.ts';
import type { StoredCatalogue } from './catalogue.ts';
import type { Draft } from './documents.ts';
import type { ScheduleDocument } from './kinds/schedule.ts';
import type { WorkflowDocument } from './workflow/schema.ts';

export function schedulesIn(drafts: Draft[]): { draft: Draft; schedule: ScheduleDocument }[] {
  return drafts
    .filter(({ kind, document }) => kind === 'schedule' && document)
    .map((draft) => ({ draft, schedule: draft.document as ScheduleDocument }));
}

/** A schedule has to be able to start its workflow, as that will stand after this apply. */
export async function checkSchedules(drafts: Draft[], stored: StoredCatalogue): Promise<void> {
  const workflows = new Map<string, Pick<WorkflowDocument, 'input' | 'roles'> | undefined>();
  for (const workflow of stored.workflows) workflows.set(workflow.name, workflow);
  for (const { kind, name, document } of drafts) if (kind === 'workflow') workflows.set(name, document);

  for (const { draft, schedule } of schedulesIn(drafts)) {
    const { input, roles } = workflows.get(schedule.workflow) ?? {};
    if (schedule.tenants && roles && !roles.includes('service')) {
      draft.report(['tenants'], `service users may not use workflow "${schedule.workflow}"; add service to its roles`);
    }
    // A broken schema is reported with its own workflow.
    const validate = input && (await validatorFor(input as JsonObject).catch(() => undefined));
    for (const { field, message } of validate?.(schedule.input) ?? []) {
      draft.report(['input', ...(field?.split('.') ?? [])], message);
    }
  }
}
