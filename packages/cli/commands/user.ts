import { writeJson } from '../../values/json.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report } from '../terminal.ts';

export async function addUser(name: string, options: Format & { tenant?: string; roles: string }): Promise<void> {
  const roles = options.roles.split(/[\s,]+/).filter(Boolean);
  const body = writeJson({ tenant: options.tenant, name, roles });
  const user = await callApi<{ tenant: string; key: string }>(findServer(), 'POST', ['users'], { body });
  const added = `Added ${name} to ${user.tenant} as ${roles.join(', ')}.`;
  report(options, user, `${added} The key is shown only this once:\n${user.key}`);
}
