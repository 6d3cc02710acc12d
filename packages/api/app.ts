import { type Context, Hono } from 'hono';
import { cors } from 'hono/cors';
import type { Engine } from '../engine/engine.ts';
import { Refusal } from '../values/errors.ts';
import { Callers } from './auth/callers.ts';
import { requireOpen, requireReach } from './auth/reach.ts';
import type { AccessOptions } from './auth/settings.ts';
import { check, readJsonBody } from './input.ts';
import { explain, json, problemFor } from './replies.ts';
import type { Invocation, Route, Sender } from './route.ts';
import { routes } from './routes/index.ts';

type Served = { Bindings: { invocation?: Invocation } | undefined };

const PREFLIGHT_SECONDS = 600;
const UNLIMITED: Invocation = { deadline: Infinity, waitUntil() {} };

/** The whole HTTP interface, the same under `p8 dev` and on Lambda. */
export function createApp(engine: Engine, { corsOrigins, oidc }: AccessOptions = {}): Hono<Served> {
  const app = new Hono<Served>({ strict: false });
  const callers = new Callers(engine.database, oidc);
  if (corsOrigins) app.use(cors({ origin: corsOrigins, exposeHeaders: ['retry-after'], maxAge: PREFLIGHT_SECONDS }));
  app.get('/health', () => json({ status: 'ok' }));
  app.get('/openapi.json', async () => json((await import('./openapi.ts')).describeRoutes(routes)));
  for (const route of routes) {
    app.on(route.method, route.path.replace(/{(\w+)}/g, ':$1'), (context) =>
      callers
        .serve(context.req.raw, route.quick ?? false, (sender) => answer(route, context, engine, sender))
        .catch((error) => route.errorReply?.(explain(error)) ?? problemFor(error)),
    );
  }
  // A route rather than `notFound`, whose errors would skip the middleware.
  app.all('*', async ({ req }) => {
    if (req.path.startsWith('/v1/')) await callers.authenticate(req.raw);
    throw new Refusal('not_found', `there is no route ${req.method} ${req.path}; /openapi.json lists them`);
  });
  app.onError(problemFor);
  return app;
}

async function answer(
  route: Route,
  { req, env }: Context<Served>,
  engine: Engine,
  { caller, database }: Sender,
): Promise<Response> {
  const request = req.raw;
  requireOpen(route, caller);
  const params = req.param();
  if (route.params?.safeParse(params).success === false) throw new Refusal('not_found', `nothing is at ${req.path}`);
  const query = route.query && check(route.query, req.query());
  const body = route.body && check(route.body, await readJsonBody(request));

  const invocation = env?.invocation ?? UNLIMITED;
  const call = { params, query, body, caller, database, engine, request, invocation };
  if (route.reach) await requireReach(call, route.reach(call));
  const reply = await route.handle(call);
  if (reply instanceof Response) return reply;
  return route.status === 204 ? new Response(null, { status: 204 }) : json(reply, route.status);
}
