import pg from 'pg';

/** The least that a function which talks to Postgres has to load. */
export const handler = async (): Promise<pg.Pool> => new pg.Pool();
