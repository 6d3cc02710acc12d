import { z } from 'zod';

/** What a CSV file cannot say about itself. Each is a query parameter, and an option of `p8 load`. */
export const Conventions = z.object({
  decimal: z.enum(['point', 'comma']).optional().describe('The decimal mark, which settles 1,234.'),
  dates: z.enum(['dmy', 'mdy']).optional().describe('The order of day and month, which settles 01/02/2024.'),
  zone: z
    .string()
    .regex(/^(UTC|[+-](0\d|1[0-4]):[0-5]\d)$/, 'must be UTC or an offset such as +01:00 (%2B01:00 in a URL)')
    .optional()
    .describe('The offset of times that have none.'),
});

export type Conventions = z.infer<typeof Conventions>;
