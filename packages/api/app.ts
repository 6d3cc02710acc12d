import { type Context, Hono } from 'hono';
import { hashKey } from '../database/keys.ts';
import type { Engine } from '../engine/engine.ts';
import { Refusal } from '../values/errors.ts';
import { bearerKey, check, readJsonBody } from './input.ts';
import { explain, json, problemFor } from './replies.ts';
import type { Caller, Invocation, Route } from './route.ts';
import { routes } from './routes/index.ts';

type Served = { Bindings: { invocation?: Invocation } | undefined };

const UNLIMITED: Invocation = { deadline: Infinity, waitUntil() {} };

/** The whole HTTP interface, the same under `p8 dev` and on Lambda. */
export function createApp(engine: Engine): Hono<Served> {
  const app = new Hono<Served>({ strict: false });
  app.get('/health', () => json({ status: 'ok' }));
  app.get('/openapi.json', async () => json((await import('./openapi.ts')).describeRoutes(routes)));
  for (const route of routes) {
    app.on(route.method, route.path.replace(/{(\w+)}/g, ':$1'), (context) =>
      answer(route, context, engine).catch((error) => route.errorReply?.(explain(error)) ?? problemFor(error)),
    );
  }
  app.notFound(async ({ req }) => {
    if (req.path.startsWith('/v1/')) await authenticate(req.raw, engine);
    throw new Refusal('not_found', `there is no route ${req.method} ${req.path}; /openapi.json lists them`);
  });
  app.onError(problemFor);
  return app;
}

async function answer(route: Route, { req, env }: Context<Served>, engine: Engine): Promise<Response> {
  const request = req.raw;
  const caller = await authenticate(request, engine);
  const params = req.param();
  if (route.params?.safeParse(params).success === false) throw new Refusal('not_found', `nothing is at ${req.path}`);
  const query = route.query && check(route.query, req.query());
  const body = route.body && check(route.body, await readJsonBody(request));

  const database = engine.database.as(caller.id);
  const invocation = env?.invocation ?? UNLIMITED;
  const reply = await route.handle({ params, query, body, caller, database, engine, request, invocation });
  if (reply instanceof Response) return reply;
  return route.status === 204 ? new Response(null, { status: 204 }) : json(reply, route.status);
}

async function authenticate(request: Request, { database }: Engine): Promise<Caller> {
  return database.call<Caller>('authenticate', { keyHash: hashKey(bearerKey(request)) });
}
