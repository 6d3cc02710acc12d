import type { Context } from 'hono';
import { cors } from 'hono/cors';
import { HonoBase } from 'hono/hono-base';
import { TrieRouter } from 'hono/router/trie-router';
import type { Engine } from '../engine/engine.ts';
import { Refusal } from '../values/errors.ts';
import { Callers } from './auth/callers.ts';
import { requireOpen, requireReach } from './auth/reach.ts';
import type { AccessOptions } from './auth/settings.ts';
import { check, readJsonBody } from './input.ts';
import { explain, json, problemFor } from './replies.ts';
import type { Invocation, Route, Sender } from './route.ts';
import { loadRoutes } from './routes/index.ts';

type Served = { Bindings: { invocation?: Invocation } | undefined };

const PREFLIGHT_SECONDS = 600;
const UNLIMITED: Invocation = { deadline: Infinity, waitUntil() {} };

/** The whole HTTP interface, the same under `p8 dev` and on Lambda. */
export function createApp(engine: Engine, { corsOrigins, oidc }: AccessOptions = {}): HonoBase<Served> {
  const app = new HonoBase<Served>({ strict: false });
  // Unlike Hono's default router, this one takes new routes after its first request.
  app.router = new TrieRouter();
  const callers = new Callers(engine.database, oidc);
  if (corsOrigins) app.use(cors({ origin: corsOrigins, exposeHeaders: ['retry-after'], maxAge: PREFLIGHT_SECONDS }));
  app.get('/', async ({ req }) => (await import('./console.ts')).serveConsole(req.raw));
  app.get('/health', () => json({ status: 'ok' }));
  app.get('/openapi.json', async () => json((await import('./openapi.ts')).describeRoutes(await loadRoutes())));
  app.get('/schemas/definitions.json', async () =>
    json((await import('../definitions/json-schemas.ts')).definitionsJsonSchema()),
  );

  const added = new Set<Route>();
  function add(route: Route): void {
    added.add(route);
    app.on(route.method, route.path.replace(/{(\w+)}/g, ':$1'), (context) =>
      callers
        .serve(context.req.raw, route.quick ?? false, (sender) => answer(route, context, engine, sender))
        .catch((error) => route.errorReply?.(explain(error)) ?? problemFor(error)),
    );
  }
  const dispatch = app.fetch;
  app.fetch = async (request, ...rest) => {
    for (const route of await loadRoutes(app.getPath(request))) if (!added.has(route)) add(route);
    return dispatch(request, ...rest);
  };

  async function missing({ req }: Context<Served>): Promise<never> {
    if (req.path.startsWith('/v1/')) await callers.authenticate(req.raw);
    throw new Refusal('not_found', `there is no route ${req.method} ${req.path}; /openapi.json lists them`);
  }
  // An error thrown here would skip the middleware.
  app.notFound((context) => missing(context).catch(problemFor));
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
