// The roastery's order and stock system: an ordinary service with an OpenAPI document.
import { OpenAPIHono, z } from '@hono/zod-openapi';
import { type Listening, listenOnLoopback } from '../../packages/cli/serving.ts';
import { backOffice } from './back-office.ts';

const Order = z.object({ number: z.int(), sku: z.string(), bags: z.int(), total_eur: z.number() });
const Stock = z.object({ sku: z.string(), coffee: z.string(), bags: z.int(), next_roast: z.string() });
export type Stock = z.infer<typeof Stock>;

const ORDERS: z.infer<typeof Order>[] = [
  { number: 5012, sku: 'KENYA-250', bags: 2, total_eur: 27 },
  { number: 5019, sku: 'HUILA-250', bags: 4, total_eur: 46 },
  { number: 5023, sku: 'HOUSE-1000', bags: 1, total_eur: 32 },
];

const STOCK: Stock[] = [
  { sku: 'KENYA-250', coffee: 'Kenya Nyeri', bags: 14, next_roast: 'Tuesday' },
  { sku: 'HUILA-250', coffee: 'Colombia Huila', bags: 1, next_roast: 'Thursday' },
  { sku: 'HOUSE-1000', coffee: 'Harbour Blend', bags: 40, next_roast: 'Monday' },
];

function foundOrNot<Schema extends z.ZodType>(schema: Schema) {
  return {
    200: { description: 'Found', content: { 'application/json': { schema } } },
    404: { description: 'There is none' },
  };
}

const shop = new OpenAPIHono();

shop.openapi(
  {
    method: 'get',
    path: '/orders/{number}',
    operationId: 'getOrder',
    summary: 'What was ordered, and for how much',
    request: { params: z.object({ number: z.coerce.number() }) },
    responses: foundOrNot(Order),
  },
  (context) => {
    const order = ORDERS.find(({ number }) => number === context.req.valid('param').number);
    return order ? context.json(order, 200) : context.text('no such order', 404);
  },
);

shop.openapi(
  {
    method: 'get',
    path: '/stock/{sku}',
    operationId: 'getStock',
    summary: 'How many bags of a coffee are on the shelf, and when it is next roasted',
    request: { params: z.object({ sku: z.string().describe('Such as KENYA-250') }) },
    responses: foundOrNot(Stock),
  },
  (context) => {
    const stock = STOCK.find(({ sku }) => sku === context.req.valid('param').sku);
    return stock ? context.json(stock, 200) : context.text('no such coffee', 404);
  },
);

shop.route('/', backOffice);

shop.doc31('/openapi.json', { openapi: '3.1.0', info: { title: 'Harbour Roastery', version: '1' } });

export function startShop(port: number): Promise<Listening> {
  return listenOnLoopback(port, shop.fetch);
}
