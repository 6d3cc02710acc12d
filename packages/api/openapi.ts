import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import type { Route } from './route.ts';
import { Problem } from './schemas.ts';

export function describeRoutes(routes: Route[]): object {
  const document = new OpenAPIHono();
  document.openAPIRegistry.registerComponent('securitySchemes', 'key', { type: 'http', scheme: 'bearer' });
  for (const route of routes) document.openAPIRegistry.registerPath(describeRoute(route));
  return document.getOpenAPI31Document({
    openapi: '3.1.0',
    info: { title: 'Percolate Serverless', version: '1' },
    security: [{ key: [] }],
  });
}

function describeRoute(route: Route): RouteConfig {
  const { method, path, summary, query, headers, reply = z.unknown(), status = 200 } = route;
  const type = route.streams ? 'text/event-stream' : 'application/json';
  const content = status === 204 ? undefined : { [type]: { schema: reply } };
  const placeholders = [...path.matchAll(/{(\w+)}/g)].map(([, name]) => [name, z.string()]);
  const params = z.object({ ...Object.fromEntries(placeholders), ...route.params?.shape });
  return {
    method,
    path,
    summary,
    request: { params, query, headers, body: describeBody(route) },
    responses: {
      [status]: { description: summary, content },
      ...(status === 201 && headers && { 200: { description: 'What the first request with this key made', content } }),
      default: {
        description: 'A problem document (RFC 9457)',
        content: { 'application/problem+json': { schema: Problem.meta({ id: 'Problem' }) } },
      },
    },
  };
}

function describeBody({ body, accepts }: Route): NonNullable<RouteConfig['request']>['body'] {
  if (body) return { content: { 'application/json': { schema: body } } };
  return accepts && { content: Object.fromEntries(accepts.map((type) => [type, { schema: {} }])) };
}
