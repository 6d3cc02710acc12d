import { writeJson } from '../../values/json.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report, warn } from '../terminal.ts';

export async function addUser(name: string, options: Format & { tenant?: string; roles: string }): Promise<void> {
  const roles = options.roles.split(/[\s,]+/).filter(Boolean);
  const body = writeJson({ tenant: options.tenant, name, roles });
  const user = await callApi<{ tenant: string; key: string }>(findServer(), 'POST', ['users'], { body });
  // The key is alone on standard output, so that a shell can capture it.
  if (!options.json) warn(`Added ${name} to ${user.tenant} as ${roles.join(', ')}. The key is shown only this once:`);
  report(options, user, user.key);
}
