import { migrate } from '../../database/migrator.ts';
import { connectAdmin } from '../../database/postgres.ts';
import { type Format, report } from '../terminal.ts';

export async function migrateDatabase(format: Format): Promise<void> {
  const url = process.env.DATABASE_URL;
  if (!url)
    throw new Error('set DATABASE_URL to the Postgres database to migrate; "p8 dev" migrates its own by itself');
  const admin = await connectAdmin(url);
  try {
    const applied = await migrate(admin);
    report(
      format,
      { applied },
      [...applied.map((file) => `Applied ${file}`), 'The database is up to date.'].join('\n'),
    );
  } finally {
    await admin.close();
  }
}
