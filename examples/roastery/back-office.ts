// The parts of the shop that the workflows in examples/workflows call. They are kept in memory.
import { Hono } from 'hono';

const REVIEWS = Array.from({ length: 120 }, (_, at) => ({ name: `R-${at + 1}`, stars: 5 - (at % 4) }));
const PAGE_SIZE = 50;

const BOOK = '/:book{(?:reservations|payments|shipments)}';
const entries = new Map<string, { book: string; entry: object }>();

export const backOffice = new Hono()
  // Each entry is kept under its Idempotency-Key, so a repeated call adds nothing and an undo can name it.
  .post(BOOK, async (context) => {
    const key = context.req.header('idempotency-key');
    if (!key) return context.text('send an Idempotency-Key', 400);
    const entry = await context.req.json<object>();
    entries.set(key, { book: context.req.param('book'), entry });
    return context.json(entry, 201);
  })
  // Removing what was never added is a success: an undo also follows a call whose outcome is unknown.
  .delete(`${BOOK}/:key`, (context) => {
    entries.delete(context.req.param('key'));
    return context.body(null, 204);
  })
  .get('/books', (context) => context.json([...entries.values()].map(({ book, entry }) => ({ book, ...entry }))))
  .get('/reviews', (context) => {
    const start = Number(context.req.query('cursor') ?? 0);
    const end = start + PAGE_SIZE;
    return context.json({ items: REVIEWS.slice(start, end), next: end < REVIEWS.length ? String(end) : null });
  });
