import { type Context, Hono } from 'hono';
import { hashKey } from '../database/keys.ts';
import type { Engine } from '../engine/engine.ts';
import { Refusal } from '../values/errors.ts';
import { bearerKey, check, readJsonBody } from './input.ts';
import { json, problemFor } from './replies.ts';
import type { Caller, Route } from './route.ts';
import { routes } from './routes/index.ts';

/** The whole HTTP interface, the same under `p8 dev` and on Lambda. */
export function createApp(engine: Engine): Hono {
  const app = new Hono({ strict: false });
  app.get('/health', () => json({ status: 'ok' }));
  app.get('/openapi.json', async () => json((await import('./openapi.ts')).describeRoutes(routes)));
  for (const route of routes) {
    app.on(route.method, route.path.replace(/{(\w+)}/g, ':$1'), (context) => answer(route, context, engine));
  }
  app.notFound(async ({ req }) => {
    if (req.path.startsWith('/v1/')) await authenticate(req.raw, engine);
    throw new Refusal('not_found', `there is no route ${req.method} ${req.path}; /openapi.json lists them`);
  });
  app.onError(problemFor);
  return app;
}

async function answer(route: Route, { req }: Context, engine: Engine): Promise<Response> {
  const request = req.raw;
  const caller = await authenticate(request, engine);
  const params = req.param();
  if (route.params?.safeParse(params).success === false) throw new Refusal('not_found', `nothing is at ${req.path}`);
  const query = route.query && check(route.query, req.query());
  const body = route.body && check(route.body, await readJsonBody(request));

  const database = engine.database.as(caller.id);
  const reply = await route.handle({ params, query, body, caller, database, engine, request });
  if (reply instanceof Response) return reply;
  return route.status === 204 ? new Response(null, { status: 204 }) : json(reply, route.status);
}

async function authenticate(request: Request, { database }: Engine): Promise<Caller> {
  return database.call<Caller>('authenticate', { keyHash: hashKey(bearerKey(request)) });
}
