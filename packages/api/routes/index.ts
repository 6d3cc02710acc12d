import type { Route } from '../route.ts';
import { runRoutes } from './runs.ts';

/** Each file of this folder exports an array of routes, and is listed here. */
export const routes: Route[] = [...runRoutes];
