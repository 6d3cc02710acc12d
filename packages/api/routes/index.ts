import type { Route } from '../route.ts';

/** Each file of routes, with what follows /v1/ in its paths. A cold start builds only the schemas that it needs. */
const FILES: [areas: string[], load: () => Promise<Route[]>][] = [
  [['definitions'], async () => (await import('./definitions.ts')).definitionRoutes],
  [['entities'], async () => (await import('./records.ts')).recordRoutes],
  [['edges'], async () => (await import('./edges.ts')).edgeRoutes],
  [['query'], async () => (await import('./query.ts')).queryRoutes],
  [['runs', 'workflows'], async () => (await import('./runs.ts')).runRoutes],
  [['runs', 'approvals', 'dead-letters'], async () => (await import('./run-steps.ts')).runStepRoutes],
  [['leases'], async () => (await import('./leases.ts')).leaseRoutes],
  [['agents'], async () => (await import('./turns.ts')).turnRoutes],
  [['agents', 'runs'], async () => (await import('../ag-ui/routes.ts')).agUiRoutes],
  [['chat', 'models'], async () => (await import('../openai/routes.ts')).openaiRoutes],
  [['mcp'], async () => (await import('./mcp.ts')).mcpRoutes],
  [['sessions'], async () => (await import('./sessions.ts')).sessionRoutes],
  [['usage'], async () => (await import('./usage.ts')).usageRoutes],
  [['me', 'users', 'roles'], async () => (await import('./users.ts')).userRoutes],
  [['keys'], async () => (await import('./keys.ts')).keyRoutes],
  [['tokens'], async () => (await import('./tokens.ts')).tokenRoutes],
  [['credentials'], async () => (await import('./credentials.ts')).credentialRoutes],
];

const loaded = new Map<unknown, Promise<Route[]>>();

/** The routes that could serve this path, or else all of them. */
export async function loadRoutes(path?: string): Promise<Route[]> {
  const area = path?.split('/')[2] ?? '';
  const files = FILES.filter(([areas]) => path === undefined || areas.includes(area));
  return (await Promise.all(files.map(([, load]) => loaded.getOrInsertComputed(load, () => load())))).flat();
}
