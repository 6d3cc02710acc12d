import { agUiRoutes } from '../ag-ui/routes.ts';
import { openaiRoutes } from '../openai/routes.ts';
import type { Route } from '../route.ts';
import { credentialRoutes } from './credentials.ts';
import { definitionRoutes } from './definitions.ts';
import { edgeRoutes } from './edges.ts';
import { keyRoutes } from './keys.ts';
import { leaseRoutes } from './leases.ts';
import { mcpRoutes } from './mcp.ts';
import { queryRoutes } from './query.ts';
import { recordRoutes } from './records.ts';
import { runStepRoutes } from './run-steps.ts';
import { runRoutes } from './runs.ts';
import { sessionRoutes } from './sessions.ts';
import { tokenRoutes } from './tokens.ts';
import { turnRoutes } from './turns.ts';
import { usageRoutes } from './usage.ts';
import { userRoutes } from './users.ts';

/** Each file of this folder exports an array of routes, and is listed here. */
export const routes: Route[] = [
  ...definitionRoutes,
  ...recordRoutes,
  ...edgeRoutes,
  ...queryRoutes,
  ...runRoutes,
  ...runStepRoutes,
  ...leaseRoutes,
  ...turnRoutes,
  ...agUiRoutes,
  ...openaiRoutes,
  ...mcpRoutes,
  ...sessionRoutes,
  ...usageRoutes,
  ...userRoutes,
  ...keyRoutes,
  ...tokenRoutes,
  ...credentialRoutes,
];
